// What the daemon shows of itself in JSON.
#pragma once

#include <string>

#include "service/service.hpp"

namespace filprove::server {

// Both ask the cards for their free memory, and so may wait.
std::string cuzk_status(service::Service& service);  // JSON, with cuzk's fields
std::string activity(service::Service& service);     // JSON, for the page. Its times are seconds from now, so negative

}  // namespace filprove::server
