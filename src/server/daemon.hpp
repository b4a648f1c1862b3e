// The proving daemon: an engine behind Curio's gRPC service.
//
//   Listener → Connections → RpcServer → Service → Jobs → engine::Engine
//                                                    └──→ Journal
//   Listener → StatusPort → Observer, which reads them all
#pragma once

#include <vector>

#include "engine/engine.hpp"
#include "server/connections.hpp"
#include "server/drain.hpp"
#include "server/jobs.hpp"
#include "server/journal.hpp"
#include "server/listener.hpp"
#include "server/rpc_server.hpp"
#include "server/service.hpp"
#include "server/watch/status_port.hpp"

namespace filprove::server {

// It serves from its construction on, while keys load in the background. Destroying it without a drain hangs up on
// every call and cancels every job.
class Daemon {
 public:
  struct Options {
    engine::Options engine;
    Jobs::Limits limits;
    Journal::Options journal;
    std::vector<filecoin::CircuitId> preload;  // besides each WinningPoSt key that has a file
    std::vector<Network> allowed_networks;     // none for everybody
    std::optional<Tls> tls;
  };

  Daemon(std::vector<Listener> listeners, const Options& options, engine::Hardware hardware,
         std::optional<Listener> status_listener = {});

  // Reports that it is not serving, and returns when it owes nobody an answer and its listeners are closed. Until then
  // it still proves new PoSts. A new sealing call is held, and refused only when its retry cannot come here again.
  void drain();

 private:
  void preload(std::vector<filecoin::CircuitId> circuits);
  void see_clients_off();

  // Each may be called by those below it, and so must outlast them.
  Doorkeeper doorkeeper_;
  Drain drain_;
  Journal journal_;
  Jobs jobs_;
  engine::Engine engine_;
  Observer observer_;
  Service service_;
  RpcServer rpc_;
  Connections connections_;
  std::optional<StatusPort> status_port_;
};

}  // namespace filprove::server
