// What the engine's threads do. Each function is called with the lock held, does one piece of work with the lock
// released, and returns true; or finds none, and returns false without having released it.
#pragma once

#include "engine/state.hpp"

namespace filprove::engine {

// One thread of each for a track.
bool prepare(State& state, Lock& lock, Track track);   // decodes a job, or makes its witnesses
bool conclude(State& state, Lock& lock, Track track);  // verifies a job's proofs, or calls its completion

// One thread of each for a lane, and a KeyLoader.
bool start_step(State& state, Lock& lock, Lane& lane);
bool collect_step(State& state, Lock& lock, Lane& lane);

}  // namespace filprove::engine
