// The flags that say how the daemon proves, and how they rank against its config. `serve` and `doctor` share them.
#pragma once

#include <filesystem>

#include "cli/engine_flags.hpp"
#include "server/config.hpp"

namespace filprove::cli {

struct DaemonFlags {
  std::filesystem::path config = server::kDefaultConfigPath;
  KeyFlags keys;
  engine::HardwareOptions hardware;
  MemoryFlags memory;

  void declare(Command& command);

  engine::HardwareOptions hardware_options(const server::Config& settings) const;
  engine::Options engine_options(const server::Config& settings) const;
};

}  // namespace filprove::cli
