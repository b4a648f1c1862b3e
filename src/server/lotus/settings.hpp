// The [lotus] section of the config.
#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string_view>

#include "base/address.hpp"
#include "base/sizes.hpp"
#include "server/lotus/own_address.hpp"
#include "settings/config.hpp"
#include "storage/sector_policy.hpp"

namespace filprove::server::lotus {

// A miner gives a worker that lists a PoSt no other task, so the daemon joins it as three.
enum class Role { sealing, window, winning };
inline constexpr std::array kRoles{Role::sealing, Role::window, Role::winning};

constexpr std::string_view name(Role role) { return std::array{"sealing", "window", "winning"}[size_t(role)]; }

constexpr std::optional<Role> role_named(std::string_view text) {
  for (const Role role : kRoles) {
    if (name(role) == text) return role;
  }
  return {};
}

struct Settings {
  Address listen;
  std::optional<Address> advertise;  // where the miner calls, if not there
  std::filesystem::path api_info_file, state_dir;
  std::set<Role> roles{kRoles.begin(), kRoles.end()};

  size_t max_concurrent = 4;  // the calls of each sealing task that a miner hands out at once
  size_t parallel_reads = 32;
  bool is_test_miner = false;  // so that it is offered proofs which mainnet would reject, or which would be late
  storage::sector_policy::Rules rules;

  // These have no keys.
  uint64_t least_room = 128 * kMiB;  // in state_dir, for one call at 64 GiB
  Clock::duration look_at_storage_every = std::chrono::seconds(30);
  Clock::duration hand_over_within = std::chrono::seconds(20);  // see hand_over.hpp
  std::function<bool(const std::string&)> is_own_address = lotus::is_own_address;

  static Settings from(const settings::Lotus& config) {
    Settings settings{config.listen,         config.advertise,      config.api_info_file, config.state_dir, {},
                      config.max_concurrent, config.parallel_reads, config.is_test_miner};
    for (const std::string& worker : config.workers) settings.roles.insert(role_named(worker).value());
    settings.rules.read_timeout = config.read_timeout;
    return settings;
  }

  bool offers_post() const { return roles.contains(Role::window) || roles.contains(Role::winning); }

  // `bound` is the listener's own address, which has the port that the system chose for port 0.
  Address called_at(const Address& bound) const {
    return advertise.value_or(Address{.host = listen.host, .port = bound.port});
  }
};

}  // namespace filprove::server::lotus
