// Sectors as a user names them: a number, and perhaps after it the chain's comm_r.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "base/bytes.hpp"

namespace filprove::storage {

using SectorList = std::map<uint64_t, std::optional<Bytes32>>;

// "7" or "7:COMM_R". Spaces, a comma or a semicolon may stand for the colon, and either value may be in quotes. Fails
// with Fault::usage, also if the list has another comm_r for that sector.
void add_sector(SectorList& list, std::string_view text);

// One on each line. Empty lines, comments after "# ", and a heading without digits are passed over. Fails with
// Fault::input, in words about "it".
void add_sectors(SectorList& list, std::string_view file);

}  // namespace filprove::storage
