// The JSON list of seals that `aggregate` takes. Each is what `prove porep --json` prints, or the same values unnested:
//
//   {"proof", "public": {"registered_proof", "miner_id", "sectors": [{"number", "comm_r"}], "comm_d", "ticket",
//   "seed"}}
//   {"proof", "registered_proof", "miner_id", "sector_number", "comm_r", "comm_d", "ticket", "seed"}
//
// Values are written as on the command line. A non-interactive seal needs no seed, and a verifier no proofs.
#pragma once

#include <vector>

#include "filecoin/aggregation.hpp"

namespace filprove::filecoin {

// The longest real list, 65 non-interactive seals in hex, has 3 MiB.
inline constexpr uint64_t kMaxSealListBytes = 64 * kMiB;

// Fails with Fault::input, in words about "it".
std::vector<Seal> read_seal_list(Bytes file);

}  // namespace filprove::filecoin
