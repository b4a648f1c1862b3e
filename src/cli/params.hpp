#pragma once

#include <filesystem>

#include "cli/command.hpp"
#include "filecoin/circuit_id.hpp"
#include "machine/hardware.hpp"

namespace filprove::cli {

// Adds list, verify and fetch to `params`.
void add_official_keys(Command& params);

void add_derive(Command& params);

// Writes a circuit's test key, .params and .vk, into a folder that it makes if need be, and shows its progress. It
// fails before any work if either file exists or there is no room.
void write_test_key(filecoin::CircuitId id, const std::filesystem::path& folder, const machine::Hardware& hardware);

}  // namespace filprove::cli
