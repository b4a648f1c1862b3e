// IP networks, for saying who may connect.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace filprove::server {

// An IPv4 network is held as its image in ::ffff:0:0/96, which is how a socket of both families names its peers.
class Network {
 public:
  // Reads 10.0.0.0/8, fd00::/8, or one address. Anything else is a Fault::usage, and so is an address with bits set
  // beyond its prefix, since it may mean the host as well as the network.
  static Network parse(std::string_view text);

  // Of a numeric address, which may have a zone. False for anything else. No IPv6 network holds an IPv4 host.
  bool contains(std::string_view host) const;

 private:
  std::array<uint8_t, 16> bytes_{};
  unsigned bits_ = 0;
};

bool is_loopback(std::string_view host);

}  // namespace filprove::server
