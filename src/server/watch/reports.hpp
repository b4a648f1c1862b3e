// The status in JSON.
#pragma once

#include <string>

#include "service/status.hpp"

namespace filprove::server {

std::string cuzk_status(const service::Status& status);  // with cuzk's fields
std::string activity(const service::Status& status);     // for the page. Its times are seconds from now, so negative

}  // namespace filprove::server
