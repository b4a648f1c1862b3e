// What the commands do with a proof's public values.
#pragma once

#include <string>

#include "cli/json.hpp"
#include "filecoin/statement.hpp"

namespace filprove::cli {

// These two take a statement from a decoded request, which has both its type and its size.

// The values that its kind has, under Curio's names. Commitments and randomness are hex of their raw bytes.
Json to_json(const filecoin::Statement& statement);

// "the 32 GiB PoRep of sector 7 of miner 1000".
std::string describe(const filecoin::Statement& statement);

}  // namespace filprove::cli
