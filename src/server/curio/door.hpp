// Curio's way in.
//
//   Listener → Connections → RpcServer → Methods → service::Service
#pragma once

#include <optional>
#include <vector>

#include "server/connections.hpp"
#include "server/curio/methods.hpp"
#include "server/curio/rpc_server.hpp"
#include "service/door.hpp"

namespace filprove::server {

class CurioDoor final : public service::Door {
 public:
  CurioDoor(std::vector<Listener> listeners, AccessList& access, const std::optional<Tls>& tls,
            service::Service& service)
      : methods_(service),
        rpc_([this](Method method, const CallPtr& call) { methods_.handle(method, call); }, access, tls,
             std::max<size_t>(service.jobs().limits().queue_bytes / kMaxMessageBytes, kLeastUploads)),
        health_(service.monitor(),
                [this](service::Fitness fitness) { rpc_.report_health(fitness != service::Fitness::unable); }),
        connections_(std::move(listeners), access, Port::grpc,
                     {claim_descriptors() / 4, [this](uint16_t port) { return rpc_.has_call_from(port); }},
                     [this](int connection) { return rpc_.serve(connection); }) {}

  void use(const std::optional<Tls>& tls) { rpc_.use(tls); }

  std::chrono::milliseconds report_draining() override {
    rpc_.report_not_serving();
    return {};
  }
  void send_clients_away() override { connections_.send_clients_away(); }
  bool has_clients() const override { return connections_.open() != 0; }

  static constexpr size_t kLeastUploads = 4;

 private:
  // Each may be called by those below it, and so must outlast them.
  Methods methods_;
  RpcServer rpc_;
  service::ReadinessMonitor::Subscription health_;
  Connections connections_;
};

}  // namespace filprove::server
