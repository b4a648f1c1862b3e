// One backend, and the keys that it has loaded. One thread may use it at a time.
//
// A backend loads a key for a known set of wide variables, and assignments do not say which those are. So a lane takes
// those that it has seen to be more than a bit, and loads the key again when it meets another.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "assignments/key.hpp"

namespace filprove::assignments {

// All that a backend makes of one assignment.
struct Unblinded {
  G1 h;
  groth16::Sums sums;
};

class Lane {
 public:
  struct Budget {
    uint64_t host_bytes = 0;       // for this lane
    std::optional<uint64_t> vram;  // for its card, as in engine::Options
    size_t lanes_on_card = 1;
  };

  Lane(groth16::Backend& backend, ThreadPool& pool, Budget budget) : backend_(backend), pool_(pool), budget_(budget) {}

  // Loads the key if need be, in place of the longest unused ones. The batch must have that outline.
  std::vector<Unblinded> compute(const Key& key, const r1cs::Outline& outline, Batch batch);

  bool holds(const Key& key) const;
  bool is_empty() const { return loaded_.empty(); }
  bool is_lost() const { return backend_.is_lost(); }

  void unload(const Key& key);
  void unload_all() { loaded_.clear(); }

 private:
  struct Loaded {
    const Key* key;
    r1cs::Outline outline;
    BitVector wide_aux;
    std::shared_ptr<const r1cs::Circuit> circuit;
    std::unique_ptr<groth16::KeyFile> source;
    groth16::Plan plan;
    std::unique_ptr<groth16::LoadedKey> points;
  };

  void load(const Key& key, const r1cs::Outline& outline, BitVector wide_aux, Batch batch);
  groth16::Plan make_room(const r1cs::Circuit& circuit);
  bool append(const Loaded& loaded, Batch part, std::vector<Unblinded>& results);

  groth16::Backend& backend_;
  ThreadPool& pool_;
  Budget budget_;
  std::list<Loaded> loaded_;  // the last used first
};

}  // namespace filprove::assignments
