#include "server/daemon.hpp"

namespace filprove::server {

Daemon::Daemon(std::vector<Listener> listeners, const Options& options, machine::Hardware hardware,
               std::optional<Listener> status_listener, std::optional<lotus::Resources> lotus)
    : service_(options, std::move(hardware)),
      access_({options.allowed_networks, asks_for_certificates(options.tls)},
              [this] { service_.journal().count(&service::Totals::refused_connections); }),
      curio_(std::move(listeners), access_, options.tls, service_) {
  if (lotus) lotus_.emplace(std::move(*lotus), access_, service_);
  if (status_listener) status_port_.emplace(std::move(*status_listener), access_, service_);
}

void Daemon::change_access(const AllowedNetworks& allowed_networks, const std::optional<Tls>& tls) {
  curio_.use(tls);
  access_.replace({allowed_networks, asks_for_certificates(tls)});
}

// A miner takes seconds to hear that it must leave, and Curio's PoSts are still served meanwhile.
void Daemon::drain() {
  std::vector<service::Door*> doors;
  if (lotus_) doors.push_back(&*lotus_);
  doors.push_back(&curio_);
  if (status_port_) doors.push_back(&*status_port_);
  service_.drain(doors);
}

}  // namespace filprove::server
