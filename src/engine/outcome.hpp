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

// What a job with no partitions may push out to load its key.
enum class Displace { nothing, idle_keys };

struct Terms {
  Priority priority = Priority::normal;
  bool urgent = false;
  std::optional<Displace> preload;  // set if the work has no partitions
  uint32_t tag = 0;                 // the caller's own, which comes back in the status
  bool rehearsal = false;           // it is cancelled rather than take a key's RAM, keeps no VRAM, and is in no status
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
