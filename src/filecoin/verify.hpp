// Checking a proof that comes from outside.
#pragma once

#include "filecoin/key_folder.hpp"
#include "filecoin/statement.hpp"

namespace filprove::filecoin {

// Fails with Fault::input, and says why, unless `proof` holds a valid Groth16 proof for each partition.
void require_valid(const PublicInputs& inputs, ByteView proof, const KeyFolder& keys);

}  // namespace filprove::filecoin
