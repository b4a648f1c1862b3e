#include "server/lotus/own_address.hpp"

#include <netdb.h>

#include <array>

#include "base/network.hpp"

namespace filprove::server::lotus {
namespace {

// Without its zone. Empty unless it is an IP address.
std::string numeric_host(const sockaddr& address) {
  std::array<char, NI_MAXHOST> host{};
  const socklen_t size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  if (address.sa_family != AF_INET && address.sa_family != AF_INET6) return {};
  if (::getnameinfo(&address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0) return {};
  const std::string text = host.data();
  return text.substr(0, text.find('%'));
}

}  // namespace

bool means_this_machine(const sockaddr& address) {
  const std::string host = numeric_host(address);
  return is_loopback(host) || Network::parse("0.0.0.0").contains(host) || Network::parse("::").contains(host);
}

bool is_own_address(const std::string& address) { return is_this_machine(address, own_interfaces()); }

}  // namespace filprove::server::lotus
