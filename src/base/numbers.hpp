// Whole numbers, as people write them.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace filprove {

// Fails with Fault::usage.
uint64_t parse_number(std::string_view text, uint64_t least = 0, uint64_t most = std::numeric_limits<uint64_t>::max());

}  // namespace filprove
