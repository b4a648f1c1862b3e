// The doctor's checks of whether a default that has changed affects this machine, for use before the restart.
#pragma once

#include <vector>

#include "cli/doctor/finding.hpp"
#include "server/config.hpp"

namespace filprove::cli {

// Who would be let in on the gRPC ports and the status port, and which of the clients that are connected now would not.
std::vector<Finding> examine_access(const server::Config& config, const std::vector<server::Address>& grpc_ports);

}  // namespace filprove::cli
