// The doctor's checks of what the daemon needs besides cards and keys, and of one that is running.
#pragma once

#include <vector>

#include "cli/doctor/finding.hpp"
#include "service/readiness.hpp"
#include "settings/config.hpp"

namespace filprove::cli {

// It asks systemctl for the sockets of filprove.socket, and whatever listens on the daemon's address for its readiness.
std::vector<Finding> examine_ports(const settings::Config& config);

// The config must have a [lotus] section. `readiness` is that of a daemon that started now.
std::vector<Finding> examine_lotus(const settings::Config& config, const service::Readiness& readiness);

std::vector<Finding> examine_units();  // ours and cuzk's, if systemd has them

Finding examine_replay_folder(const settings::Config& config);

Finding finding_of(const std::string& subject, const service::Concern& concern);

}  // namespace filprove::cli
