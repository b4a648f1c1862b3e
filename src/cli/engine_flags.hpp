// The flags that commands share.
#pragma once

#include <filesystem>
#include <optional>

#include "cli/config_flag.hpp"
#include "filecoin/engine.hpp"

namespace filprove::cli {

inline constexpr const char* kParamsHelp =
    "The keys' folder. Default: $FIL_PROOFS_PARAMETER_CACHE, the config's, /data/zk/params, or "
    "/var/tmp/filecoin-proof-parameters";

// --params, --test-keys and --config.
struct KeyFlags {
  static constexpr filecoin::KeySettings kNames{"--params", "--test-keys"};

  std::optional<std::filesystem::path> params;
  bool test_keys = false;
  ConfigFlag config;

  void declare(Command& command);
  filecoin::KeyFolder folder() const;
};

// --vram and --memory.
struct MemoryFlags {
  std::optional<uint64_t> vram, memory;

  void declare(Command& command);
  void apply(filecoin::EngineOptions& options) const;  // sets those that were given
};

// Reads a size above zero, such as 1.5GiB, into `target`.
Command::Take take_size(std::optional<uint64_t>& target);

// --backend, --devices, --kernels and --threads. The first sets `has_backend` too.
void declare_hardware_flags(Command& command, machine::HardwareOptions& options, bool* has_backend = nullptr);

}  // namespace filprove::cli
