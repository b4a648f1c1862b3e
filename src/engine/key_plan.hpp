// The budgets that a key is planned for.
#pragma once

#include "engine/state.hpp"
#include "engine/vram.hpp"

namespace filprove::engine {

// What the lock guards of a plan's premises. The rest needs no lock.
struct KeyWish {
  filecoin::CircuitId id;
  size_t partitions = 0;
  bool in_a_hurry = false;  // a PoSt waits for it
  uint64_t card_key_bytes = 0, urgent_key_bytes = 0;
  groth16::Form form = groth16::Form::official;
};

KeyWish wish_of(State& state, const Lane& lane, const Job& job);

struct KeyPlan {
  groth16::Plan plan;
  uint64_t scratch_bytes = 0;    // of RAM, while it loads
  uint64_t device_capacity = 0;  // for all of the lane's keys
  size_t partitions = 0;         // whose witnesses fit in RAM beside it
};

// Plans for all the VRAM that the lane would have without its other keys, since taking turns is faster than streaming.
// Fails with Fault::memory, with the numbers.
KeyPlan plan_key(State& state, const Lane& lane, const KeyWish& wish, uint64_t free_vram);

}  // namespace filprove::engine
