#include "engine/key_store.hpp"

#include <algorithm>

namespace filprove::engine {

Key& KeyStore::add(filecoin::CircuitId circuit, const Lane& lane, const groth16::Plan& plan, uint64_t shareable_bytes) {
  return keys_.emplace_back(Key{
      .circuit = circuit, .lane = &lane, .plan = plan, .shareable_bytes = shareable_bytes, .last_used = Clock::now()});
}

void KeyStore::remove(const Key& key) {
  keys_.remove_if([&](const Key& other) { return &other == &key; });
}

Key* KeyStore::find(filecoin::CircuitId circuit, const Lane& lane) {
  for (Key& key : keys_) {
    if (key.circuit == circuit && key.lane == &lane) return &key;
  }
  return nullptr;
}

Key* KeyStore::next_to_free(const Lane& lane) {
  for (Key& key : keys_) {
    if (key.lane == &lane && key.leaving && key.steps == 0) return &key;
  }
  return nullptr;
}

bool KeyStore::stays(filecoin::CircuitId circuit, const Lane& lane) {
  const Key* key = find(circuit, lane);
  return key != nullptr && !key->leaving;
}

bool KeyStore::is_ready(filecoin::CircuitId circuit, const Lane& lane) {
  const Key* key = find(circuit, lane);
  return key != nullptr && key->is_ready();
}

uint64_t KeyStore::held_elsewhere(filecoin::CircuitId circuit, const std::string& derived, const Lane& lane,
                                  uint64_t shareable_bytes) const {
  uint64_t most = 0;
  for (const Key& key : keys_) {
    if (key.circuit == circuit && key.derived == derived && key.lane != &lane && key.lane->urgent == lane.urgent) {
      most = std::max(most, key.shareable_bytes);
    }
  }
  return std::min(most, shareable_bytes);
}

uint64_t KeyStore::device_bytes(const Lane& lane) const {
  uint64_t bytes = 0;
  for (const Key& key : keys_) bytes += key.lane == &lane && key.loaded ? key.plan.device_bytes : 0;
  return bytes;
}

}  // namespace filprove::engine
