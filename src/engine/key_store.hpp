// The keys that take memory: at most one for each circuit and lane.
#pragma once

#include <list>
#include <memory>

#include "engine/lane.hpp"

namespace filprove::engine {

struct Key {
  filecoin::CircuitId circuit;
  const Lane* lane;
  groth16::Plan plan;

  std::string derived;           // the identity of a derived key; empty for an official one
  uint64_t shareable_bytes = 0;  // of Plan::host_bytes: pinned points, of which all lanes hold one copy
  size_t partitions = 0;         // whose witnesses the plan leaves room for

  std::shared_ptr<const groth16::KeySource> source;  // kept if the plan reads from it at each use

  // Both are null while it loads.
  std::unique_ptr<groth16::LoadedKey> loaded;
  std::shared_ptr<const groth16::VerifyingKey> verifying_key;
  double loaded_share = 0;

  // No step starts on a key that is leaving. Its lane's loader stops loading it, or frees it when its steps have ended.
  bool leaving = false;
  unsigned steps = 0;
  Clock::time_point last_used;

  bool is_ready() const { return loaded && !leaving; }
};

class KeyStore {
 public:
  std::list<Key>& all() { return keys_; }

  Key& add(filecoin::CircuitId circuit, const Lane& lane, const groth16::Plan& plan, uint64_t shareable_bytes);
  void remove(const Key& key);

  // Null if there is none.
  Key* find(filecoin::CircuitId circuit, const Lane& lane);
  Key* next_to_free(const Lane& lane);

  // Whether it is loaded or loading, and not leaving.
  bool stays(filecoin::CircuitId circuit, const Lane& lane);
  bool is_ready(filecoin::CircuitId circuit, const Lane& lane);

  // How many of a key's shareable bytes other shared lanes hold already.
  uint64_t held_elsewhere(filecoin::CircuitId circuit, const std::string& derived, const Lane& lane,
                          uint64_t shareable_bytes) const;

  // Of the keys that have been loaded.
  uint64_t device_bytes(const Lane& lane) const;

 private:
  std::list<Key> keys_;
};

}  // namespace filprove::engine
