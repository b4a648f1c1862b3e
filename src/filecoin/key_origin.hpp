// Filecoin's keys, as the engine and its planner take them.
#pragma once

#include "engine/work.hpp"
#include "filecoin/key_folder.hpp"

namespace filprove::filecoin {

// A sector's size leaves its low bits to the kind, and its high bits to the number of a private copy: one that is
// another key to the engine, and so shares nothing with those that are loaded.
inline constexpr uint64_t kKeyIds = uint64_t{1} << 40;
constexpr engine::KeyId key_id(CircuitId id, uint64_t copy = 0) {
  return copy * kKeyIds + id.sector_size + uint64_t(id.kind);
}
constexpr CircuitId circuit_id(engine::KeyId key) {
  return {Kind(key % kKinds.size()), key % kKeyIds - key % kKinds.size()};
}

// For the official form, in a file. No proof of ours needs B1.
machine::KeyDemand key_demand(CircuitId id);

// It offers the derived key whenever a matching one is there. The folder must outlive it.
std::shared_ptr<const engine::KeyOrigin> key_origin(const KeyFolder& folder, CircuitId id, uint64_t copy);

}  // namespace filprove::filecoin
