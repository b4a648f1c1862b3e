// The flags that say how the daemon proves, and how they rank against its config. `serve` and `doctor` share them.
#pragma once

#include <filesystem>

#include "cli/engine_flags.hpp"
#include "server/config.hpp"

namespace filprove::cli {

struct DaemonFlags {
  std::filesystem::path config = server::kDefaultConfigPath;
  KeyFlags keys;
  machine::HardwareOptions hardware;
  MemoryFlags memory;

  void declare(Command& command);

  machine::HardwareOptions hardware_options(const server::Config& settings) const;
  filecoin::EngineOptions engine_options(const server::Config& settings) const;
};

}  // namespace filprove::cli
