// The proving daemon: a service, and its doors.
//
//   Listener → CurioDoor ──┬→ service::Service
//   Listener → LotusDoor ──┤
//   Listener → StatusPort ─┘
#pragma once

#include <optional>
#include <vector>

#include "server/curio/door.hpp"
#include "server/lotus/door.hpp"
#include "server/watch/status_port.hpp"
#include "service/service.hpp"

namespace filprove::server {

// It serves from its construction on, while keys load in the background. Destroying it without a drain hangs up on
// every call and cancels every job.
class Daemon {
 public:
  struct Options : service::Options {
    AllowedNetworks allowed_networks;
    std::optional<Tls> tls;
  };

  Daemon(std::vector<Listener> listeners, const Options& options, machine::Hardware hardware,
         std::optional<Listener> status_listener = {}, std::optional<lotus::Resources> lotus = {});

  // Reports that it is not serving, and returns when it owes nobody an answer and its listeners are closed. Until then
  // it still proves new PoSts. A new sealing call is held, and refused only when its retry cannot come here again.
  void drain();

  // For new connections. Not during a drain.
  void change_access(const AllowedNetworks& allowed_networks, const std::optional<Tls>& tls);

  service::Service& service() { return service_; }

 private:
  // Each may be called by those below it, and so must outlast them.
  service::Service service_;
  AccessList access_;
  CurioDoor curio_;
  std::optional<LotusDoor> lotus_;
  std::optional<StatusPort> status_port_;
};

}  // namespace filprove::server
