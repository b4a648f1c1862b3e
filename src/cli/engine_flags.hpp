// The flags that commands share.
#pragma once

#include <filesystem>
#include <optional>

#include "cli/command.hpp"
#include "engine/hardware.hpp"
#include "engine/key_folder.hpp"

namespace filprove::cli {

// --params and --test-keys.
struct KeyFlags {
  std::optional<std::filesystem::path> params;
  bool test_keys = false;

  void declare(Command& command);
  engine::KeyFolder folder() const;
};

// --backend and --threads.
void declare_hardware_flags(Command& command, engine::HardwareOptions& options);

}  // namespace filprove::cli
