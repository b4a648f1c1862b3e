// Checking a proof that comes from outside.
#pragma once

#include "engine/key_folder.hpp"
#include "filecoin/statement.hpp"

namespace filprove::engine {

// Fails with Fault::input, and says why, unless `proof` holds a valid Groth16 proof for each partition.
void require_valid(const filecoin::PublicInputs& inputs, ByteView proof, const KeyFolder& keys);

}  // namespace filprove::engine
