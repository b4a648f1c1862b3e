// The C1 output of Curio's batch sealing: its partitions, comm_r, comm_d, the replica id, the seed and the ticket, in
// bincode. It names no type.
#pragma once

#include "filecoin/porep/porep.hpp"

namespace filprove::filecoin::porep {

// From its first bytes.
bool is_bincode_c1(ByteView bytes);

// The height of its first tree gives the sector size. Its usual type is then the one that mainnet uses, or the
// non-interactive one if it has that many partitions. These fail with Fault::input, in words about "it".
ProofType usual_type_of_bincode_c1(ByteView bytes);  // from its first bytes
C1 read_bincode_c1(ByteView bytes);                  // with that type

// All that have its size and its number of partitions.
std::vector<ProofType> types_that_fit(const C1& c1);

// With zeros for the labeling and encoding proofs, which no reader here uses.
Bytes write_bincode_c1(const C1& c1);

}  // namespace filprove::filecoin::porep
