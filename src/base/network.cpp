#include "base/network.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "base/error.hpp"

namespace filprove {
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

// An IPv4 address or mask takes the last four bytes of `ip`.
Ip ip_in(const sockaddr* address, Ip ip) {
  if (address->sa_family == AF_INET6)
    return std::bit_cast<Ip>(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  std::memcpy(&ip[kMappedBits / 8], &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, sizeof(in_addr));
  return ip;
}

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

std::string Network::text() const {
  const unsigned implied = is_ipv4(bytes_) ? kMappedBits : 0;
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const char* host = ::inet_ntop(implied != 0 ? AF_INET : AF_INET6, &bytes_[implied / 8], buffer.data(), buffer.size());
  return bits_ == kAllBits ? host : fmt::format("{}/{}", host, bits_ - implied);
}

std::vector<Interface> own_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<Interface> interfaces;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    const int family = each->ifa_addr != nullptr && each->ifa_netmask != nullptr ? each->ifa_addr->sa_family : 0;
    if (family != AF_INET && family != AF_INET6) continue;
    auto& [address, subnet] = interfaces.emplace_back();
    address.bytes_ = ip_in(each->ifa_addr, kMapped);
    address.bits_ = kAllBits;
    subnet.bits_ = family == AF_INET ? kMappedBits : 0;
    for (const uint8_t byte : ip_in(each->ifa_netmask, {})) subnet.bits_ += std::popcount(byte);
    subnet.bytes_ = prefix(address.bytes_, subnet.bits_);
  }
  return interfaces;
}

bool is_loopback(std::string_view host) {
  return Network::parse("127.0.0.0/8").contains(host) || Network::parse("::1").contains(host);
}

bool is_this_machine(std::string_view host, std::span<const Interface> own) {
  return is_loopback(host) ||
         std::ranges::any_of(own, [&](const Interface& each) { return each.address.contains(host); });
}

bool AllowedNetworks::lists(std::string_view host) const {
  return std::ranges::any_of(listed, [&](const Network& network) { return network.contains(host); });
}

}  // namespace filprove
