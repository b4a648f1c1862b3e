#include "cli/daemon_flags.hpp"

namespace filprove::cli {

void DaemonFlags::declare(Command& command) {
  command.option("-c,--config", "FILE", "A cuzk.toml; it need not exist (default " + config.string() + ")", config);
  keys.declare(command);
  declare_hardware_flags(command, hardware);
  memory.declare(command);
}

engine::HardwareOptions DaemonFlags::hardware_options(const server::Config& settings) const {
  engine::HardwareOptions options = hardware;
  if (options.threads == 0) options.threads = settings.threads;
  if (options.devices.empty()) options.devices = settings.devices;
  return options;
}

engine::Options DaemonFlags::engine_options(const server::Config& settings) const {
  engine::Options options{
      .keys = {engine::KeyFolder::choose(keys.params ? keys.params : settings.param_cache),
               keys.test_keys ? engine::TestKeys::make_missing : engine::TestKeys::refuse},
      .memory_budget = settings.total_budget.value_or(engine::automatic_memory_budget(settings.safety_margin)),
      .eviction_min_idle = settings.eviction_min_idle,
      .vram_budget = settings.vram_budget,
  };
  options.vram_reserve = settings.vram_reserve.value_or(options.vram_reserve);
  options.idle_release = settings.idle_release.value_or(options.idle_release);
  memory.apply(options);
  return options;
}

}  // namespace filprove::cli
