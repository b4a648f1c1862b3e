// SnarkPack's prover. It draws no randomness, so equal proofs give equal bytes.
#pragma once

#include <span>

#include "groth16/proof.hpp"
#include "snarkpack/srs.hpp"
#include "snarkpack/transcript.hpp"

namespace filprove::snarkpack {

// Of 1 to kMaxProofs proofs, with SrsFile::for_proving of as many. It verifies neither them nor its result.
Aggregate aggregate_unchecked(std::span<const groth16::Proof> proofs, const Srs& srs, const Context& context,
                              ThreadPool& pool);

}  // namespace filprove::snarkpack
