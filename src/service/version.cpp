#include "service/version.hpp"

namespace filprove::service {

std::string_view version() { return FILPROVE_VERSION; }

}  // namespace filprove::service
