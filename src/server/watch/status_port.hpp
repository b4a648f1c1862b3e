// The HTTP port for people, Prometheus and balancers. Nothing on it changes the daemon.
#pragma once

#include <atomic>

#include "server/connections.hpp"
#include "server/watch/http_server.hpp"
#include "server/watch/observer.hpp"

namespace filprove::server {

class StatusPort {
 public:
  StatusPort(Listener listener, Doorkeeper& doorkeeper, const Observer& observer);

  // Whether /healthz has ever answered well, so that a balancer may be sending calls on the strength of it.
  bool has_vouched() const { return vouched_; }

 private:
  HttpServer::Answer answer(std::string_view path);

  const Observer& observer_;
  std::atomic<bool> vouched_ = false;
  HttpServer http_;
  Connections connections_;
};

}  // namespace filprove::server
