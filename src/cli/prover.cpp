#include "cli/prover.hpp"

namespace filprove::cli {

void ProverFlags::declare(Command& command) {
  settings.declare_for_proving(command);
  daemon.declare(command, "Use the daemon at unix://PATH or HOST:PORT, with its keys and its backend");
}

std::unique_ptr<Prover> ProverFlags::open(const filecoin::KeyFolder& folder) const {
  const std::optional<server::Tls> tls = daemon.tls();
  if (daemon.address) return remote_prover(*daemon.address, tls);
  filecoin::EngineOptions options{{settings.config().budgets()}, folder};
  options.witnesses_before_key = true;
  machine::HardwareOptions hardware = settings.config().hardware;
  hardware.link_speed = link_speed;
  return local_prover(options, machine::Hardware::open(hardware));
}

}  // namespace filprove::cli
