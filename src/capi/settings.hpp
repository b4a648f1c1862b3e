// The "name=value" strings that open an engine or a prover. The library reads no config file.
#pragma once

#include "settings/config.hpp"

namespace filprove::capi {

enum class Level { filecoin, groth16 };

// Fails with Fault::usage, and names the setting; or with Fault::system if the CPU is too old.
settings::Config read_settings(const char* const* list, Level level);

}  // namespace filprove::capi
