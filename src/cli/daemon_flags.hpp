// The flags that say how the daemon proves, and how they rank against its config. `serve` and `doctor` share them.
#pragma once

#include <filesystem>

#include "cli/engine_flags.hpp"
#include "server/config.hpp"

namespace filprove::cli {

struct DaemonFlags {
  KeyFlags keys;
  machine::HardwareOptions hardware;
  bool has_backend = false;
  MemoryFlags memory;

  void declare(Command& command);

  std::filesystem::path config() const { return keys.config.path.value_or(server::kDefaultConfigPath); }
  machine::HardwareOptions hardware_options(const server::Config& settings) const;
  filecoin::EngineOptions engine_options(const server::Config& settings) const;
};

// A warning, or nothing, about an address that was asked for while systemd holds these sockets.
struct UnusedAddress {
  std::string text, mend;
};
std::optional<UnusedAddress> find_unused(const server::Address& wanted, const std::vector<server::Address>& held);

}  // namespace filprove::cli
