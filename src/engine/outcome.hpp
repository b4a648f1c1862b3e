// How a job is named and ranked, and how it ends.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "engine/timings.hpp"

namespace filprove::engine {

using JobId = uint64_t;  // from 1, in order of arrival
using KeyId = uint64_t;  // chosen by the source of work

// High and critical jobs have a deadline: they get threads of their own, and ignore Options::eviction_min_idle.
enum class Priority { low, normal, high, critical };

// Each track has its own threads for the host's work, so that no job waits for the thread of a less pressing one. The
// urgent track has a lane of its own too, and is outside the memory budget.
enum class Track { background, deadline, urgent };
inline constexpr std::array kTracks{Track::background, Track::deadline, Track::urgent};

// What a job may push out to get its memory. Each includes those before it.
enum class Displace {
  nothing,
  idle_vram,   // keys that no job needs leave their card, if they lose no RAM by it
  idle_keys,   // they leave RAM too
  later_jobs,  // the witnesses and keys of the jobs after it
};

struct JobOptions {
  Priority priority = Priority::normal;
  bool urgent = false;

  // With less than later_jobs it does not wait for room, but fails: with Fault::cancelled if it is transient, and else
  // with Fault::memory.
  Displace displace = Displace::later_jobs;

  // It comes after all other jobs of its priority, and is in no status. It is no use of its key: it pins nothing, keeps
  // no key from being idle, and a key that it alone has used leaves the card after it, unless the lane is urgent.
  bool transient = false;

  bool preload = false;  // the work has no partitions
  uint32_t tag = 0;      // the caller's own, which comes back in the status
};

struct Failure {
  Fault fault = Fault::internal;  // Fault::cancelled after Engine::cancel
  std::string message;
  Stage stage = Stage::decode;
  std::string card;  // "gpu0 (NVIDIA H100 80GB HBM3)"; empty if no lane had a part in it
};

struct Outcome {
  JobId id = 0;
  std::optional<Failure> failure;  // if empty, the work has accepted every partition
  Timings timings;
};

// Called exactly once for each job, when its work has stopped and its memory is back in the budget. It runs on one of
// the engine's threads, with no lock held, maybe before submit() has returned. It may call submit, cancel, position
// and status. It must not throw, and should be brief.
using Completion = std::function<void(Outcome)>;

struct Eviction {
  bool was_loaded = false;
  uint64_t freed_bytes = 0;  // host and device
};

}  // namespace filprove::engine
