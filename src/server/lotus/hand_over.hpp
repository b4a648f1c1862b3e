// When a PoSt fails here, the miner may have another worker that can prove it.
//
// Lotus tries its next worker only after a lost connection, which one error code stands for. It chose those workers as
// the call began, and it crashes if the next one has been removed since. So that code is given only when this is
// unlikely:
//
//   A WindowPoSt   The miner is asked for its workers at the start and at the end, and all are still enabled.
//   A WinningPoSt  It has failed within `hand_over_within`. A worker's removal needs its restart, between two
//                  heartbeats. Asking could cost the block, since the miner then waits for each worker that is off.
//
// Our own old workers are disabled for longer than that before they are removed.
#pragma once

#include <thread>

#include "server/lotus/miner_api.hpp"
#include "server/lotus/settings.hpp"

namespace filprove::server::lotus {

// A failure that is answered with that code. Lotus drops its message.
struct TryAnotherWorker : Error {
  explicit TryAnotherWorker(const std::string& message) : Error(Fault::system, message) {}
};

// Make it as the call arrives. `session` is that of the worker which was called.
class HandOver {
 public:
  HandOver(filecoin::Kind kind, ApiInfo miner, std::string session, const Settings& settings);

  bool is_safe_and_of_use(const std::stop_token& stop);

 private:
  const filecoin::Kind kind_;
  const ApiInfo miner_;
  const std::string session_;
  const Clock::time_point too_late_;
  std::vector<EnabledWorker> at_start_;
  std::jthread asking_;
};

}  // namespace filprove::server::lotus
