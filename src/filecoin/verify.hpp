// Checking a proof that comes from outside. These fail with Fault::input, and say why.
#pragma once

#include "filecoin/key_folder.hpp"
#include "filecoin/statement.hpp"
#include "groth16/proof.hpp"

namespace filprove::filecoin {

// `proof` must hold a valid Groth16 proof for each partition, or their aggregate if the inputs ask for one.
void require_valid(const PublicInputs& inputs, ByteView proof, const KeyFolder& keys);

// `proof` must have the size of so many partitions.
void require_partitions(ByteView proof, size_t partitions, CircuitId circuit);

// Returns that partition's bytes, which must be valid.
groth16::ProofView valid_partition(ByteView proof, size_t partition, std::span<const Fr> inputs,
                                   const groth16::VerifyingKey& key);

}  // namespace filprove::filecoin
