#include "cli/doctor/upgrade.hpp"

#include <arpa/inet.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <sstream>

#include "server/access_list.hpp"

namespace filprove::cli {
namespace {

// The kernel prints an address as 32-bit words in hex, each in this machine's byte order.
std::string host_in_proc(const std::string& hex) {
  std::array<uint32_t, 4> words{};
  for (size_t i = 0; i < std::min(words.size(), hex.size() / 8); ++i) {
    words[i] = std::stoul(hex.substr(8 * i, 8), nullptr, 16);
  }
  std::array<char, INET6_ADDRSTRLEN> host{};
  return ::inet_ntop(hex.size() == 8 ? AF_INET : AF_INET6, words.data(), host.data(), host.size());
}

// A line is "0: OUR_HOST:PORT THEIR_HOST:PORT STATE …".
std::set<std::string> hosts_connected_to(uint16_t port) {
  constexpr std::string_view kListening = "0A";
  std::set<std::string> hosts;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream lines(table);
    for (std::string line, number, ours, theirs, state; std::getline(lines, line);) {
      std::istringstream(line) >> number >> ours >> theirs >> state;
      if (!ours.ends_with(fmt::format(":{:04X}", port)) || state == kListening) continue;
      hosts.insert(host_in_proc(theirs.substr(0, theirs.find(':'))));
    }
  }
  return hosts;
}

std::optional<Finding> examine_clients(const Address& address, server::Port port, const server::AccessRules& rules) {
  if (address.is_unix() || is_loopback(address.host) || address.host == "localhost") return {};
  const std::vector<Interface> own = own_interfaces();
  std::vector<std::string> refused;
  for (const std::string& host : hosts_connected_to(address.port)) {
    if (!rules.lets_in(host, port, own)) refused.push_back(host);
  }
  if (!refused.empty()) {
    return Finding{Grade::failure, "access",
                   fmt::format("a daemon that started now would refuse these clients, which are connected to {}: {}",
                               address.text(), fmt::join(refused, ", ")),
                   "If they are yours, put this line under [access] in the config: " + rules.line_to_let_in(refused)};
  }
  if (!rules.allowed.has_default || !rules.allowed.listed.empty()) return {};
  if (port == server::Port::grpc && rules.asks_for_certificates) return {};
  return Finding{Grade::warning, "access",
                 fmt::format("{} lets in only this machine, its subnets and the private networks", address.text()),
                 "If a client calls from a public address, add that to access.allowed_networks"};
}

}  // namespace

std::vector<Finding> examine_access(const settings::Config& config, const std::vector<Address>& grpc_ports) {
  const server::AccessRules rules{config.allowed_networks, config.tls_client_ca.has_value()};
  std::vector<Finding> findings;
  const auto examine = [&](const Address& address, server::Port port) {
    if (const std::optional<Finding> finding = examine_clients(address, port, rules)) findings.push_back(*finding);
  };
  for (const Address& address : grpc_ports) examine(address, server::Port::grpc);
  if (config.status_listen) examine(*config.status_listen, server::Port::status);
  return findings;
}

Finding examine_unheld(const Address& listen) {
  const std::string stream = listen.is_unix()      ? listen.path
                             : listen.host.empty() ? std::to_string(listen.port)
                                                   : listen.text();
  return {Grade::warning, "port",
          fmt::format("the daemon listens on {} itself, so calls to it fail while the service restarts", listen.text()),
          fmt::format("If Curio calls it, add ListenStream={} under [Socket] with `systemctl edit filprove.socket`. If "
                      "not, remove daemon.listen",
                      stream)};
}

std::vector<Finding> examine_variables(const settings::Config& config) {
  std::vector<Finding> findings;
  findings.reserve(config.overruled.size());
  for (const std::string& variable : config.overruled) {
    findings.push_back(
        {Grade::warning, "config", variable, "If the variable is right, remove that key from the config"});
  }
  return findings;
}

}  // namespace filprove::cli
