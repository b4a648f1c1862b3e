// The policy: what each thread does next. All of it runs under the engine's mutex.
//
// Jobs are in one strict order. A job never takes memory from one before it, and may take any from those after it. So
// the foremost job always gets what it needs, and nothing deadlocks. A job that is not ready holds no lane up.
#pragma once

#include <optional>

#include "engine/state.hpp"

namespace filprove::engine {

// A job to decode, or a decoded one whose witnesses fit in the budget now. Null if there is none.
Job* next_to_prepare(State& state, Track track);

// The job whose key the lane should load next. Null if there is none, or if that job is not ready for it.
Job* next_without_key(State& state, const Lane& lane);

// Whether a key's load should stop, to let a job of higher priority have the loader.
bool is_overtaken(State& state, const Key& loading);

// The stage, key and shares of the lane's next step.
std::optional<Step> next_step(State& state, const Lane& lane);

}  // namespace filprove::engine
