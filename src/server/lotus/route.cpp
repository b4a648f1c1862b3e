#include "server/lotus/route.hpp"

#include <fmt/format.h>

#include <ranges>

#include "base/hash.hpp"

namespace filprove::server::lotus {

std::optional<Route> Route::parse(std::string_view path) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(path, '/')) parts.emplace_back(part.begin(), part.end());
  if (parts.size() != 6 || !parts[0].empty() || !path.ends_with("/rpc/v0") || parts[3].empty()) return {};
  const std::optional<Role> role = role_named(parts[2]);
  return role ? std::optional(Route{parts[1], *role, parts[3]}) : std::nullopt;
}

std::string Route::url(const Address& daemon) const {
  return fmt::format("http://{}/{}/{}/{}/rpc/v0", daemon.text(), miner, name(role), session);
}

std::string tag_of(const ApiInfo& miner) { return to_hex(sha256({as_bytes(miner.url)})).substr(0, 12); }

}  // namespace filprove::server::lotus
