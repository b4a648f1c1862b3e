// How a daemon's earlier provers ended, and when the next may start. It has no processes, and is told the times.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/clock.hpp"

namespace filprove::server {

// A prover exits with this when it has no GPU left in service. It is sysexits.h's temporary failure.
inline constexpr int kNoGpuLeft = 75;

// And with this when a GPU, the config file or the key folder has appeared since its start.
inline constexpr int kStartsOver = 76;

struct ProverEnd {
  enum class Cause {
    stopped,       // It was sent SIGTERM or SIGINT, and finished its calls.
    failed_start,  // It reported an error, and exited with `number`.
    no_gpu_left,   // Its GPUs hung, faulted or failed their test.
    starts_over,   // It has finished its calls, so that the next can use what has appeared.
    crashed,       // The signal `number` ended it. SIGKILL is usually the kernel's, for want of memory.
  };
  Cause cause{};
  int number = 0;

  static ProverEnd from_wait_status(int status);

  bool may_be_a_gpus_fault() const;  // unlike a stop, or a kill from outside
  int exit_status() const;           // of a daemon that ends with this prover
  std::string text() const;          // it follows "the last prover"
};

class Restarts {
 public:
  // Notes the end of a prover that ran for that long, and returns the pause before the next. It is empty if the daemon
  // should exit instead, because its first prover could not start, or five in a row could not.
  std::optional<std::chrono::seconds> add(ProverEnd end, Clock::duration ran);

  unsigned count() const { return count_; }
  const std::optional<ProverEnd>& last() const { return last_; }  // empty for the first prover

  // Each restart costs a WindowPoSt one of Curio's five attempts. So a prover that loses its GPUs soon after the one
  // before it did holds such a call for this long first. `ran` is its own time.
  std::chrono::minutes time_to_hold(Clock::duration ran) const;

 private:
  unsigned count_ = 0;
  unsigned in_a_row_ = 0;  // the restarts since a prover last ran for long, with the one that ended it
  unsigned failed_starts_in_a_row_ = 0;
  std::optional<ProverEnd> last_;
};

}  // namespace filprove::server
