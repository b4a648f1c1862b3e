// Lanes that misbehave. All but prove_probe() runs under the engine's mutex.
#pragma once

#include "engine/state.hpp"

namespace filprove::engine {

// Makes a small proof under a key of its own, and fails unless that is valid. It needs no engine.
void prove_probe(groth16::Backend& backend, ThreadPool& pool);

// Keeps the rest of a job's steps off a lane. False, and nothing changes, if the job has no other.
bool turn_away(State& state, Job& job, const Lane& lane);

// Fails the job if every lane that it could use is out of service.
void fail_if_stranded(State& state, Job& job);

// Has a lane that is under suspicion make a small proof under a key of its own, so that neither a bad key file nor bad
// input can be the cause, and takes it out of service if that fails. Call it between steps, from the thread that starts
// them.
void examine(State& state, Lock& lock, Lane& lane);

}  // namespace filprove::engine
