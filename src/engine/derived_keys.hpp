// When the engine uses a derived key. It does so whenever a matching one is there. If it cannot be read, or gives a
// wrong proof, the engine warns and uses the official key instead, and no job fails.
#pragma once

#include <memory>

#include "derive/derived_key.hpp"
#include "engine/state.hpp"

namespace filprove::engine {

// Null if there is none to use. Call it without the lock, and with a copy of State::distrusted.
std::shared_ptr<const derive::DerivedKey> open_derived(const KeyFolder& folder, filecoin::CircuitId id,
                                                       const std::shared_ptr<const groth16::KeyFile>& official,
                                                       const std::set<std::string>& distrusted, ThreadPool& pool);

// Whether a damaged or unreadable file may be behind it.
inline bool is_of_a_file(Fault fault) { return fault == Fault::key || fault == Fault::system; }

// Frees that derived key on every lane. It is not opened again until one of its two files changes.
void distrust(State& state, Lock& lock, filecoin::CircuitId id, const std::string& identity, std::string_view why);

}  // namespace filprove::engine
