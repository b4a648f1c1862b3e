// SnarkPack's verifier. Beside one pass over the inputs, it costs 18 pairings and 10ℓ powers in Gt.
#pragma once

#include <span>

#include "groth16/verifying_key.hpp"
#include "snarkpack/srs.hpp"
#include "snarkpack/transcript.hpp"

namespace filprove::snarkpack {

// `inputs` has a list for each proof, without the padding and without the constant one. Throws Fault::key if the key
// takes another number of them.
[[nodiscard]] bool verify(const Aggregate& proof, const groth16::VerifyingKey& key,
                          std::span<const std::vector<Fr>> inputs, const Srs& srs, const Context& context,
                          ThreadPool& pool);

}  // namespace filprove::snarkpack
