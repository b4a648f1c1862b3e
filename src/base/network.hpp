// IP networks, for saying who may connect.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace filprove {

struct Interface;

// An IPv4 network is held as its image in ::ffff:0:0/96, which is how a socket of both families names its peers.
class Network {
 public:
  // Reads 10.0.0.0/8, fd00::/8, or one address. Anything else is a Fault::usage, and so is an address with bits set
  // beyond its prefix, since it may mean the host as well as the network.
  static Network parse(std::string_view text);

  // Of a numeric address, which may have a zone. False for anything else. No IPv6 network holds an IPv4 host.
  bool contains(std::string_view host) const;

  std::string text() const;  // as parse() reads it

 private:
  friend std::vector<Interface> own_interfaces();

  std::array<uint8_t, 16> bytes_{};
  unsigned bits_ = 0;
};

struct Interface {
  Network address, subnet;
};

std::vector<Interface> own_interfaces();  // None, if the system will not say.

bool is_loopback(std::string_view host);
bool is_this_machine(std::string_view host, std::span<const Interface> own);

// The value of access.allowed_networks.
struct AllowedNetworks {
  static constexpr std::string_view kDefault = "default";  // the entry for those who are let in without a list

  bool has_default = true;
  std::vector<Network> listed;

  bool lists(std::string_view host) const;
};

}  // namespace filprove
