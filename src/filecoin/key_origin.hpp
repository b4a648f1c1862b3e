// Filecoin's keys, as the engine and its planner take them.
#pragma once

#include "engine/work.hpp"
#include "filecoin/key_folder.hpp"

namespace filprove::filecoin {

// A sector's size leaves its low bits to the kind.
constexpr engine::KeyId key_id(CircuitId id) { return id.sector_size + uint64_t(id.kind); }
constexpr CircuitId circuit_id(engine::KeyId key) { return {Kind(key % kKinds.size()), key - key % kKinds.size()}; }

// For the official form, in a file. No proof of ours needs B1.
machine::KeyDemand key_demand(CircuitId id);

// It offers the derived key whenever a matching one is there. The folder must outlive it.
std::shared_ptr<const engine::KeyOrigin> key_origin(const KeyFolder& folder, CircuitId id);

}  // namespace filprove::filecoin
