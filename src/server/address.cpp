#include "server/address.hpp"

#include <fmt/format.h>
#include <sys/un.h>

#include <charconv>

#include "base/error.hpp"

namespace filprove::server {
namespace {

[[noreturn]] void not_an_address(std::string_view text) {
  fail(Fault::usage, "{:?} is not an address: write unix://PATH or HOST:PORT", text);
}

Address unix_address(std::string_view text, std::string_view path) {
  constexpr size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
  if (path.empty() || path.find('\0') != std::string_view::npos) not_an_address(text);
  if (path.size() > kLongest) fail(Fault::usage, "the socket path {:?} is longer than {} bytes", path, kLongest);
  return {.path = std::string(path)};
}

}  // namespace

Address Address::parse(std::string_view text) {
  for (const std::string_view scheme : {"unix://", "unix:"}) {
    if (text.starts_with(scheme)) return unix_address(text, text.substr(scheme.size()));
  }
  if (text.starts_with('/')) return unix_address(text, text);

  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) not_an_address(text);
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":/ ") != std::string_view::npos) {
    not_an_address(text);
  }

  Address address{.host = std::string(host)};
  const auto [end, status] = std::from_chars(text.begin() + colon + 1, text.end(), address.port);
  if (status != std::errc{} || end != text.end()) not_an_address(text);
  return address;
}

std::string Address::text() const {
  if (is_unix()) return "unix://" + path;
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

}  // namespace filprove::server
