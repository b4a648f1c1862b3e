#include "server/access_list.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "server/address.hpp"

namespace filprove::server {

void AccessList::replace(std::vector<Network> allowed) {
  const std::lock_guard lock(mutex_);
  allowed_ = std::move(allowed);
}

bool AccessList::admits(int connection) {
  const std::lock_guard lock(mutex_);
  if (allowed_.empty() || Address::of(connection).is_unix()) return true;
  const Address peer = Address::of_peer(connection);
  if (std::ranges::any_of(allowed_, [&](const Network& network) { return network.contains(peer.host); })) return true;

  on_refusal_();
  if (const auto now = std::chrono::steady_clock::now(); now >= quiet_until_.load()) {
    quiet_until_ = now + std::chrono::seconds(10);
    log::warn("refused a connection from {}, which is outside access.allowed_networks", peer.text());
  }
  return false;
}

}  // namespace filprove::server
