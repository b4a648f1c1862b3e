#include "cli/prover.hpp"

namespace filprove::cli {

void ProverFlags::declare(Command& command) {
  keys.declare(command);
  declare_hardware_flags(command, hardware);
  memory.declare(command);
  command.option("--server", "ADDR", "Use the daemon at unix://PATH or HOST:PORT, with its keys and its backend",
                 [this](const std::string& text) { daemon = server::Address::parse(text); });
}

std::unique_ptr<Prover> ProverFlags::open(const engine::KeyFolder& folder) const {
  if (daemon) return remote_prover(*daemon);
  engine::Options options{.keys = folder, .witnesses_before_key = true};
  memory.apply(options);
  return local_prover(options, engine::Hardware::open(hardware));
}

}  // namespace filprove::cli
