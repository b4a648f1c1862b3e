// What an engine's owner may choose.
#pragma once

#include <chrono>
#include <functional>

#include "machine/planner.hpp"

namespace filprove::engine {

struct Options : machine::Budgets {
  // A job without a deadline takes a key's host memory only once the key has been idle, or the job has been there, this
  // long. Turns in VRAM are taken at once, since a card would stand idle meanwhile.
  std::chrono::milliseconds eviction_min_idle{0};

  // A shared lane that has been idle this long gives its VRAM back; zero for never. What its keys hold in RAM stays
  // until the budget is wanted, unless the RAM is another program's, whose wants the engine cannot see.
  std::chrono::milliseconds idle_release = std::chrono::minutes(10);
  bool idle_release_frees_ram = false;

  // Loads a job's key only after its witnesses are made, so that bad input costs no load. Otherwise they overlap.
  bool witnesses_before_key = false;

  // Tests a backend that is under suspicion, by a proof that rests on no job's key or input, and throws if it is
  // faulty. It follows the backend's own test of its kernels.
  std::function<void(groth16::Backend&, ThreadPool&)> probe;

  // Called once, on one of the engine's threads, when the last shared lane is taken out of service. It must not throw
  // or wait for the engine.
  std::function<void()> on_no_lane_left;
};

}  // namespace filprove::engine
