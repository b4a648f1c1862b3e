// The daemon's settings, from any cuzk.toml.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.hpp"
#include "base/sizes.hpp"
#include "cuda/kernel_choice.hpp"
#include "filecoin/circuit_id.hpp"
#include "machine/hardware.hpp"
#include "server/address.hpp"
#include "server/lotus/settings.hpp"
#include "server/network.hpp"
#include "server/tls.hpp"

namespace filprove::server {

inline constexpr std::string_view kDefaultConfigPath = "/data/zk/cuzk.toml";

struct Config {
  Address listen = Address::parse(kDefaultAddress);
  std::optional<Address> status_listen;
  uint64_t max_queue_size = 4 * kGiB;
  std::chrono::milliseconds result_ttl = std::chrono::hours(1);

  AllowedNetworks allowed_networks;
  TlsFiles tls;  // the authority is that of clients

  std::optional<lotus::Settings> lotus;

  std::optional<uint64_t> total_budget;  // empty for "auto"
  uint64_t safety_margin = 5 * kGiB;
  std::chrono::milliseconds eviction_min_idle = std::chrono::minutes(5);

  machine::BackendChoice backend = machine::BackendChoice::automatic;
  std::vector<std::string> devices;  // empty for all
  cuda::KernelChoice kernels;
  size_t threads = 0;             // 0 for every usable core
  bool sold_proofs_wait = false;  // for the provider's own

  // If empty, the engine's defaults.
  std::optional<uint64_t> vram_budget, vram_reserve;
  std::optional<std::chrono::milliseconds> idle_release;

  std::optional<std::filesystem::path> param_cache;
  std::vector<filecoin::CircuitId> preload;

  std::vector<filecoin::CircuitId> required;
  std::chrono::milliseconds rehearsal_interval = std::chrono::hours(6);
  std::optional<std::chrono::milliseconds> step_timeout;  // empty for "auto"

  std::optional<std::filesystem::path> replay_dir;
  uint64_t replay_max_size = kGiB;

  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;

  // For the log: on keys that filprove has no need of, and on those that it does not know.
  std::vector<std::string> notes, warnings;

  std::map<std::string, std::string> written;  // each key that has an effect, with its value in TOML

  // A provider who only has Lotus need not make a place for Curio's socket.
  bool can_do_without_listen() const { return lotus && !written.contains("daemon.listen"); }

  // The keys in which `later` differs, and that a running daemon cannot follow.
  std::vector<std::string> keys_needing_restart(const Config& later) const;

  // Bad syntax or a bad value is a Fault::usage that begins "NAME:LINE: ".
  static Config parse(std::string_view toml, const std::string& name);

  // Only the default file may be absent, since cuzk's systemd unit names it whether or not it exists.
  static Config load(const std::filesystem::path& path);

  // For SIGHUP. A key of [access] that the file now leaves out keeps its value, with a warning.
  Config load_again(const std::filesystem::path& path) const;
};

// Our level under a Rust log filter such as "info,h2=warn": that of a target whose name begins with cuzk or filprove,
// else the bare one. Empty if the filter speaks only of other targets. Fails with Fault::usage.
std::optional<log::Level> parse_log_filter(std::string_view filter);

}  // namespace filprove::server
