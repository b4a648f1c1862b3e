#pragma once

#include <functional>

#include "cli/command.hpp"
#include "machine/hardware.hpp"

namespace filprove::cli {

// `serve` on other hardware than the machine's, for tests that need cards.
using OpenHardware = std::function<machine::Hardware(const machine::HardwareOptions&)>;
void add_serve(Command& program, const OpenHardware& open);

}  // namespace filprove::cli
