// The flags that say how to reach a daemon.
#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "server/address.hpp"
#include "server/tls.hpp"

namespace filprove::cli {

// --server, --tls-ca, --tls-certificate and --tls-key.
struct ServerFlags {
  std::optional<server::Address> address;
  server::TlsFiles tls_files;

  void declare(Command& command, const std::string& server_help);

  // Empty for plain text. Fails with Fault::usage.
  std::optional<server::Tls> tls() const;
};

}  // namespace filprove::cli
