// Whether a failure will pass. Every interface decides by this whether to try again.
#pragma once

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

}  // namespace filprove::service
