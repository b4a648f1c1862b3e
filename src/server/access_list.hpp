// Who may connect, which is decided before a byte of theirs is read, and who may act on the jobs and keys of others.
//
// | Peer                                                     | Is let in by "default" | Is local or listed |
// |----------------------------------------------------------|------------------------|--------------------|
// | On the Unix socket, whose mode guards it                 | always                 | yes                |
// | On loopback, or at one of this machine's addresses       | yes                    | yes                |
// | In a listed network                                      | always                 | yes                |
// | With a certificate from access.tls_client_ca             | on the gRPC port       | yes                |
// | In a private range, 100.64.0.0/10, or one of our subnets | yes                    | no                 |
// | Any other                                                | on Lotus's port        | no                 |
#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <string>

#include "base/address.hpp"
#include "base/clock.hpp"
#include "base/network.hpp"

namespace filprove::server {

enum class Port { grpc, status, lotus };

// A host is a numeric address, and `own` are this machine's interfaces.
struct AccessRules {
  AllowedNetworks allowed;
  bool asks_for_certificates = false;  // on the gRPC port, where TLS then refuses a peer that has none

  bool lets_in(std::string_view host, Port port, std::span<const Interface> own) const;
  bool is_local_or_listed(std::string_view host, std::span<const Interface> own) const;

  // The line for [access] that lets in these hosts, and all who are let in now.
  std::string line_to_let_in(std::span<const std::string> hosts) const;
};

// Any thread may call any method.
class AccessList {
 public:
  AccessList(AccessRules rules, std::function<void()> on_refusal)
      : rules_(std::move(rules)), on_refusal_(std::move(on_refusal)) {}

  bool admits(int connection, Port port);  // Refusals are logged, one in ten seconds.

  // Of a gRPC peer, by its address alone.
  bool is_local_or_listed(const Address& peer) const;

  void replace(AccessRules rules);

 private:
  mutable std::mutex mutex_;
  AccessRules rules_;
  const std::function<void()> on_refusal_;
  Clock::time_point quiet_until_;
};

}  // namespace filprove::server
