#include "server/network.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

#include "base/error.hpp"

namespace filprove::server {
namespace {

using Ip = std::array<uint8_t, 16>;

constexpr Ip kMapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr unsigned kMappedBits = 96, kAllBits = 128;

std::optional<Ip> parse_ip(std::string_view text) {
  const std::string terminated(text);
  if (text.find('\0') != std::string_view::npos) return {};
  if (Ip ip = kMapped; ::inet_pton(AF_INET, terminated.c_str(), &ip[kMappedBits / 8]) == 1) return ip;
  if (Ip ip; ::inet_pton(AF_INET6, terminated.c_str(), ip.data()) == 1) return ip;
  return {};
}

Ip prefix(Ip ip, unsigned bits) {
  for (uint8_t& byte : ip) {
    const unsigned kept = std::min(bits, 8U);
    byte &= 0xff00 >> kept;
    bits -= kept;
  }
  return ip;
}

bool is_ipv4(const Ip& ip) { return prefix(ip, kMappedBits) == kMapped; }

[[noreturn]] void not_a_network(std::string_view text) {
  fail(Fault::usage, "\"{}\" is not a network such as 10.0.0.0/8 or fd00::/8, nor a numeric address", text);
}

}  // namespace

Network Network::parse(std::string_view text) {
  const std::string_view host = text.substr(0, text.find('/'));
  const std::optional<Ip> ip = parse_ip(host);
  if (!ip) not_a_network(text);

  Network network;
  network.bytes_ = *ip;
  network.bits_ = kAllBits;
  if (host.size() == text.size()) return network;

  const unsigned implied = host.find(':') == std::string_view::npos ? kMappedBits : 0;
  const auto [end, status] = std::from_chars(text.begin() + host.size() + 1, text.end(), network.bits_);
  if (status != std::errc{} || end != text.end() || network.bits_ > kAllBits - implied) not_a_network(text);
  network.bits_ += implied;
  if (prefix(*ip, network.bits_) != *ip) {
    fail(Fault::usage, "\"{}\" has bits set beyond its prefix: clear them, or write {} for that one host", text, host);
  }
  return network;
}

bool Network::contains(std::string_view host) const {
  const std::optional<Ip> ip = parse_ip(host.substr(0, host.find('%')));
  return ip && is_ipv4(*ip) == is_ipv4(bytes_) && prefix(*ip, bits_) == bytes_;
}

bool is_loopback(std::string_view host) {
  return Network::parse("127.0.0.0/8").contains(host) || Network::parse("::1").contains(host);
}

}  // namespace filprove::server
