// What `serve` makes of the settings, and so what `doctor` examines.
#pragma once

#include <optional>
#include <vector>

#include "filecoin/engine.hpp"
#include "server/tls.hpp"
#include "settings/config.hpp"

namespace filprove::cli {

filecoin::EngineOptions daemon_engine_options(const settings::Config& config);

std::optional<server::Tls> read_tls(const settings::Config& config);

// Whether the daemon listens on daemon.listen itself, beside these sockets of systemd's.
bool binds_listen(const settings::Config& config, const std::vector<Address>& held);

}  // namespace filprove::cli
