#include "server/access_list.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/log.hpp"

namespace filprove::server {
namespace {

// No address of these is routed on the internet. 100.64.0.0/10 is for carriers' NAT, and Tailscale uses it.
constexpr std::array kPrivateRanges{"10.0.0.0/8",     "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10",
                                    "169.254.0.0/16", "fc00::/7",      "fe80::/10"};

bool is_nearby(std::string_view host, std::span<const Interface> own) {
  return is_loopback(host) ||
         std::ranges::any_of(kPrivateRanges, [&](const char* range) { return Network::parse(range).contains(host); }) ||
         std::ranges::any_of(own, [&](const Interface& each) { return each.subnet.contains(host); });
}

}  // namespace

bool AccessRules::lets_in(std::string_view host, Port port, std::span<const Interface> own) const {
  const bool must_show_credentials = port == Port::lotus || (port == Port::grpc && asks_for_certificates);
  return allowed.lists(host) || (allowed.has_default && (must_show_credentials || is_nearby(host, own)));
}

bool AccessRules::is_local_or_listed(std::string_view host, std::span<const Interface> own) const {
  return allowed.lists(host) || is_this_machine(host, own);
}

std::string AccessRules::line_to_let_in(std::span<const std::string> hosts) const {
  std::vector<std::string> entries;
  if (allowed.has_default) entries.emplace_back(AllowedNetworks::kDefault);
  for (const Network& network : allowed.listed) entries.push_back(network.text());
  for (const std::string& host : hosts) entries.push_back(Network::parse(host.substr(0, host.find('%'))).text());
  return fmt::format("allowed_networks = [\"{}\"]", fmt::join(entries, "\", \""));
}

bool AccessList::admits(int connection, Port port) {
  if (Address::of(connection).is_unix()) return true;
  const Address peer = Address::of_peer(connection);
  if (peer.host.empty()) return false;  // It has reset the connection already, as a balancer's probe does.
  const std::vector<Interface> own = own_interfaces();
  const std::lock_guard lock(mutex_);
  if (rules_.lets_in(peer.host, port, own)) return true;

  on_refusal_();
  if (const Clock::time_point now = Clock::now(); now >= quiet_until_) {
    quiet_until_ = now + std::chrono::seconds(10);
    log::warn(
        "refused a connection from {}, which is outside access.allowed_networks. If that machine is yours, put this "
        "line under [access] in the config, and send the daemon SIGHUP: {}",
        peer.text(), rules_.line_to_let_in({&peer.host, 1}));
  }
  return false;
}

bool AccessList::is_local_or_listed(const Address& peer) const {
  const std::vector<Interface> own = own_interfaces();
  const std::lock_guard lock(mutex_);
  return peer.is_unix() || rules_.is_local_or_listed(peer.host, own);
}

void AccessList::replace(AccessRules rules) {
  const std::lock_guard lock(mutex_);
  rules_ = std::move(rules);
}

}  // namespace filprove::server
