#include "cli/daemon_flags.hpp"

namespace filprove::cli {

void DaemonFlags::declare(Command& command) {
  command.option("-c,--config", "FILE", "A cuzk.toml; it need not exist (default " + config.string() + ")", config);
  keys.declare(command);
  declare_hardware_flags(command, hardware);
  memory.declare(command);
}

machine::HardwareOptions DaemonFlags::hardware_options(const server::Config& settings) const {
  machine::HardwareOptions options = hardware;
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

}  // namespace filprove::cli
