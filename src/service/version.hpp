#pragma once

#include <string_view>

namespace filprove::service {

std::string_view version();  // "0.1.0"

}  // namespace filprove::service
