// A job of the service's, for a thread that waits for it.
#pragma once

#include <stop_token>

#include "service/service.hpp"

namespace filprove::service {

// The service has not taken the job: its queue is full, or it is draining.
struct NotAdmitted : Error {
  explicit NotAdmitted(const std::string& message) : Error(Fault::memory, message) {}
};

// The proof. Fails as the job does. A stop hangs up on it, and is a Fault::cancelled.
Bytes prove_and_wait(Service& service, const Drain::Ticket& ticket, Submission submission, const std::stop_token& stop);

}  // namespace filprove::service
