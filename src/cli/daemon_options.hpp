// What `serve` makes of the settings, and so what `doctor` examines.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "filecoin/engine.hpp"
#include "server/tls.hpp"
#include "settings/config.hpp"

namespace filprove::cli {

filecoin::EngineOptions daemon_engine_options(const settings::Config& config);

std::optional<server::Tls> read_tls(const settings::Config& config);

// A warning, or nothing, about an address that was asked for while systemd holds these sockets.
struct UnusedAddress {
  std::string text, mend;
};
std::optional<UnusedAddress> find_unused(const Address& wanted, const std::vector<Address>& held);

}  // namespace filprove::cli
