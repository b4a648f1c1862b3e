#include "cli/prover.hpp"

namespace filprove::cli {

void ProverFlags::declare(Command& command) {
  keys.declare(command);
  declare_hardware_flags(command, hardware);
  memory.declare(command);
  daemon.declare(command, "Use the daemon at unix://PATH or HOST:PORT, with its keys and its backend");
}

std::unique_ptr<Prover> ProverFlags::open(const filecoin::KeyFolder& folder) const {
  const std::optional<server::Tls> tls = daemon.tls();
  if (daemon.address) return remote_prover(*daemon.address, tls);
  filecoin::EngineOptions options{.keys = folder};
  options.witnesses_before_key = true;
  memory.apply(options);
  return local_prover(options, machine::Hardware::open(hardware));
}

}  // namespace filprove::cli
