#include "cli/prover.hpp"

namespace filprove::cli {

void ProverFlags::declare(Command& command) {
  keys.declare(command);
  declare_hardware_flags(command, hardware);
}

std::unique_ptr<Prover> ProverFlags::open(const engine::KeyFolder& folder) const {
  return local_prover({.keys = folder, .witnesses_before_key = true}, engine::Hardware::open(hardware));
}

}  // namespace filprove::cli
