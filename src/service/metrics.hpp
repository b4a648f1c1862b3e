// The status as Prometheus metrics: cuzk's, under its names, and ours.
#pragma once

#include <string>

#include "service/status.hpp"

namespace filprove::service {

std::string metrics_text(const Status& status);

}  // namespace filprove::service
