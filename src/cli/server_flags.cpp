#include "cli/server_flags.hpp"

#include "base/error.hpp"

namespace filprove::cli {

void ServerFlags::declare(Command& command, const std::string& server_help) {
  command.option("--server", "ADDR", server_help,
                 [this](const std::string& text) { address = server::Address::parse(text); });
  command.option("--tls-ca", "FILE", "Speak TLS to the daemon, and trust this authority", tls_files.authority);
  command.option("--tls-certificate", "FILE", "A client certificate, for a daemon that asks", tls_files.certificate);
  command.option("--tls-key", "FILE", "That certificate's key", tls_files.key);
}

std::optional<server::Tls> ServerFlags::tls() const {
  std::optional<server::Tls> tls = tls_files.read();
  if (tls && !tls_files.authority) fail(Fault::usage, "a client certificate needs --tls-ca too");
  if (tls && (!address || address->is_unix())) fail(Fault::usage, "TLS needs --server HOST:PORT");
  return tls;
}

void DaemonAddressFlags::declare(Command& command) {
  given.declare(command, "unix://PATH or HOST:PORT. Default: the config's, or " + std::string(server::kDefaultAddress));
  config.declare(command);
}

server::Client DaemonAddressFlags::connect() const {
  ServerFlags flags = given;
  if (!flags.address) flags.address = config.daemon_address();
  return server::Client(*flags.address, flags.tls());
}

}  // namespace filprove::cli
