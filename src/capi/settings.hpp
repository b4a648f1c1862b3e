// The "name=value" strings that open an engine or a prover.
#pragma once

#include <filesystem>
#include <optional>

#include "assignments/prover.hpp"

namespace filprove::capi {

enum class Level { filecoin, groth16 };

struct Settings {
  // Fails with Fault::usage, and names the setting; or with Fault::system if the CPU is too old.
  Settings(const char* const* list, Level level);

  machine::HardwareOptions hardware;
  assignments::Options budgets;

  // Level::filecoin only.
  std::optional<std::filesystem::path> params;
  bool test_keys = false;
};

}  // namespace filprove::capi
