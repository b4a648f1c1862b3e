// A job of the service's, for a thread that waits for it.
#pragma once

#include <stop_token>

#include "service/service.hpp"

namespace filprove::server::lotus {

// The service has not taken the job: its queue is full, or it is draining.
struct NotAdmitted : Error {
  explicit NotAdmitted(const std::string& message) : Error(Fault::memory, message) {}
};

// The proof, at its kind's usual priority. Fails as the job does. A stop hangs up on it, and is a Fault::cancelled.
Bytes prove_and_wait(service::Service& service, const service::Drain::Ticket& ticket, filecoin::Request request,
                     const std::string& label, const std::string& peer, const std::stop_token& stop);

}  // namespace filprove::server::lotus
