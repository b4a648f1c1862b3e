#include "cli/daemon_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace filprove::cli {

void DaemonFlags::declare(Command& command) {
  keys.declare(command);
  declare_hardware_flags(command, hardware, &has_backend);
  memory.declare(command);
}

machine::HardwareOptions DaemonFlags::hardware_options(const server::Config& settings) const {
  machine::HardwareOptions options = hardware;
  if (!has_backend) options.backend = settings.backend;
  if (options.threads == 0) options.threads = settings.threads;
  if (options.devices.empty()) options.devices = settings.devices;
  if (!options.kernels) options.kernels = settings.kernels;
  return options;
}

filecoin::EngineOptions DaemonFlags::engine_options(const server::Config& settings) const {
  filecoin::EngineOptions options;
  options.keys = {filecoin::KeyFolder::choose(keys.params ? keys.params : settings.param_cache),
                  keys.test_keys ? filecoin::TestKeys::make_missing : filecoin::TestKeys::refuse, KeyFlags::kNames};
  options.memory_budget = settings.total_budget.value_or(machine::automatic_memory_budget(settings.safety_margin));
  options.eviction_min_idle = settings.eviction_min_idle;
  options.vram_budget = settings.vram_budget;
  options.vram_reserve = settings.vram_reserve.value_or(options.vram_reserve);
  options.idle_release = settings.idle_release.value_or(options.idle_release);
  memory.apply(options);
  return options;
}

std::optional<UnusedAddress> find_unused(const server::Address& wanted, const std::vector<server::Address>& held) {
  const auto serves = [&](const server::Address& socket) { return wanted.is_served_by(socket); };
  if (held.empty() || wanted == server::Config().listen || std::ranges::any_of(held, serves)) return {};
  const std::string stream = wanted.is_unix()      ? wanted.path
                             : wanted.host.empty() ? std::to_string(wanted.port)
                                                   : wanted.text();
  return UnusedAddress{
      fmt::format("nothing listens on {}, because systemd passes its own socket, {}", wanted.text(),
                  held.front().text()),
      fmt::format(
          "If Curio calls it, add ListenStream={} under [Socket] with `systemctl edit filprove.socket`. If not, "
          "remove daemon.listen",
          stream)};
}

}  // namespace filprove::cli
