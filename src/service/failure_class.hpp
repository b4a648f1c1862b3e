// Whether a failure will pass, and when to try again. Every interface goes by this, and a failed job's reply over gRPC
// carries the class.
//
//   Who asks                     After a passing failure
//   Curio                        The call is held, and tried again until its longest_hold() is over: retries.hpp
//   Lotus, for sealing           The stored job is tried again until it has a result: stored_jobs.hpp
//   Lotus, for a PoSt            The miner gets an error at once, since it has its own retries and other provers
//   Damocles                     Our child process sends the task again until it has a result, or a PoSt is too late
//   Our own commands             They fail at once
#pragma once

#include <algorithm>
#include <chrono>

#include "base/error.hpp"

namespace filprove::service {

enum class FailureClass {
  input,      // The same request will always fail.
  passing,    // The cause is on this machine, and the same request may be proved later or elsewhere.
  cancelled,  // Somebody has stopped the job.
};

// A bug counts as passing: it says nothing about the request, and a restart or an upgrade may end it.
constexpr FailureClass classify(Fault fault) {
  if (fault == Fault::input || fault == Fault::usage) return FailureClass::input;
  return fault == Fault::cancelled ? FailureClass::cancelled : FailureClass::passing;
}

inline FailureClass classify(const std::exception& failure) {
  const auto* const ours = dynamic_cast<const Error*>(&failure);
  return classify(ours != nullptr ? ours->fault() : Fault::internal);
}

// Pauses that double.
struct Backoff {
  std::chrono::milliseconds first, longest;

  // `failures` is 1 or more.
  constexpr std::chrono::milliseconds after(unsigned failures) const {
    return std::min(first * (1 << std::min(failures - 1, 20U)), longest);
  }
};

}  // namespace filprove::service
