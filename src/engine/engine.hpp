// The one pipeline from requests to verified proofs:
//
//   decode → witnesses → [ lane: a quotient for each partition, one pass of sums for all ] → finish, verify → reply
//                  key ↗
//
// Jobs are served strictly by priority, then by arrival, and the choice is made again at every step.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "base/sizes.hpp"
#include "engine/hardware.hpp"
#include "engine/key_folder.hpp"
#include "engine/outcome.hpp"
#include "engine/status.hpp"
#include "filecoin/task.hpp"

namespace filprove::engine {

struct Options {
  KeyFolder keys;

  // Host RAM for keys and witnesses.
  uint64_t memory_budget = automatic_memory_budget();

  // A job without a deadline takes a key's host memory only once the key has been idle, or the job has waited, this
  // long. Turns in VRAM are taken at once, since a card would stand idle meanwhile.
  std::chrono::milliseconds eviction_min_idle{0};

  // All that the engine may take of each card, CUDA's context and WinningPoSt's room included. If empty, what is free
  // when a key is loaded, less the reserve for other processes. The reserve yields to a key that would not fit beside
  // it.
  std::optional<uint64_t> vram_budget;
  uint64_t vram_reserve = 2 * kGiB;

  // A lane that has been idle this long gives its VRAM back; zero for never. WinningPoSt's keys stay.
  std::chrono::milliseconds idle_release = std::chrono::minutes(10);

  // Called once, on one of the engine's threads, when the last shared lane is taken out of service. It must not throw
  // or wait for the engine.
  std::function<void()> on_no_lane_left;

  // Loads a job's key only after its witnesses are made, so that bad input costs no load. Otherwise they overlap.
  bool witnesses_before_key = false;

  // Tests wrap it.
  std::function<std::shared_ptr<const filecoin::Task>(const filecoin::Request&, ThreadPool&)> decode = filecoin::decode;
};

// Called exactly once for each job, when its work has stopped and its memory is back in the budget. It runs on one of
// the engine's threads, with no lock held, maybe before submit() has returned. It may call submit, cancel, position
// and status. It must not throw, and should be brief.
using Completion = std::function<void(Outcome)>;

class Pipeline;

// Any thread may call any method. Only evict(), drain() and the destructor wait.
class Engine {
 public:
  Engine(Options options, Hardware hardware);
  ~Engine();  // Cancels every job, and waits for their completions.

  // Never refuses: all failures come through `done`. The engine lets go of the request once it is decoded.
  JobId submit(std::shared_ptr<const filecoin::Request> request, Priority priority, Completion done);

  // No more work begins for the job, and it fails with Fault::cancelled once what is under way has ended, which is at
  // most two steps. Empty if the job has ended already; otherwise, whether it was running.
  std::optional<bool> cancel(JobId job);

  // How many jobs are served before this one; 0 if it has ended.
  size_t position(JobId job) const;

  // Loads a key in the background, after those that jobs need. The outcome has no proof, and has a span of Stage::key
  // unless the key was loaded already. It fails with Fault::memory if there is no room that it may take.
  enum class Displace { nothing, idle_keys };
  JobId preload(filecoin::CircuitId circuit, Displace displace, Completion done);

  // Frees a key on every lane, unless a job needs it.
  struct Eviction {
    bool was_loaded = false;
    uint64_t freed_bytes = 0;  // host and device
  };
  Eviction evict(filecoin::CircuitId circuit);

  // Waits until no job or preload is left, and the last completion has returned. New ones are still taken.
  void drain();

  // Preloads are not among its jobs.
  Status status() const;

  const Options& options() const;

 private:
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace filprove::engine
