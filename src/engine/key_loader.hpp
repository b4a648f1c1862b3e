// Loads and frees one lane's keys. Since one thread does both, it knows how much of the card is the lane's own.
#pragma once

#include <memory>
#include <optional>

#include "engine/derived_keys.hpp"
#include "engine/key_plan.hpp"
#include "engine/room.hpp"
#include "groth16/key_file.hpp"

namespace filprove::engine {

class KeyLoader {
 public:
  KeyLoader(State& state, Lane& lane) : state_(state), lane_(lane) {}

  // One piece of work, as in workers.hpp.
  bool work(Lock& lock);

 private:
  // A key that has been found, checked and planned, and waits for room.
  struct Candidate {
    filecoin::CircuitId id;
    JobId job;                                          // the plan suits its haste and its witnesses
    std::shared_ptr<const groth16::KeyFile> file;       // null for a test key that is to be made
    std::shared_ptr<const derive::DerivedKey> derived;  // null unless there is one to use
    KeyPlan planned;

    std::shared_ptr<const groth16::KeySource> source() const {
      if (derived) return derived;
      return file;
    }
    std::string derived_identity() const { return derived ? derived->identity() : ""; }
    uint64_t shareable_bytes() const { return file ? planned.plan.key_bytes().pinned : 0; }
  };

  Need need_of(const Candidate& candidate) const;
  void set_clearing_for(std::optional<filecoin::CircuitId> id);
  bool release_if_idle();
  void forget(const Key& key);
  void survey(Lock& lock, const Job& job);
  void load(Lock& lock, const Candidate& candidate);
  void unload(Lock& lock, Key& key);
  void report_progress(Key& key, uint64_t done, uint64_t total);
  void account(filecoin::CircuitId id, Clock::time_point start, const std::optional<Failure>& failure);

  State& state_;
  Lane& lane_;
  std::optional<Candidate> candidate_;
  unsigned replans_ = 0;  // since the last load that ended otherwise than for want of memory
};

}  // namespace filprove::engine
