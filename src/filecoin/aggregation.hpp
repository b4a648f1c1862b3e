// Seals as SnarkPack aggregates. A non-interactive PoRep is one by itself, and the chain takes one for many seals.
#pragma once

#include <span>

#include "filecoin/key_folder.hpp"
#include "filecoin/statement.hpp"
#include "groth16/proof.hpp"
#include "snarkpack/srs.hpp"

namespace filprove::filecoin {

// The chain's limits on one aggregate. At 32 GiB both maxima fill 8,192 proofs.
inline constexpr size_t kFewestSealsOnChain = 4, kMostSeals = 819, kMostNonInteractiveSeals = 65;

struct Seal {
  Statement statement;
  Bytes proof;  // 192 bytes a partition, or empty if only the statement is known
};

// The inputs of an aggregate of these seals, in this order. Fails with Fault::input, and names the seal, unless all
// are of one type and there are from 1 to that type's most.
PublicInputs joint_inputs(std::span<const Seal> seals, snarkpack::Version version, ThreadPool& pool);

// The aggregate of a valid proof for each partition of `inputs`. It is verified, from its bytes, before it is returned.
Bytes aggregate(const PublicInputs& inputs, std::span<const groth16::Proof> proofs, const groth16::VerifyingKey& key,
                const snarkpack::Srs& srs, ThreadPool& pool);

// The same for seals from outside, in V2, since the chain takes no other. Each is verified first, and the bad ones are
// named.
Bytes aggregate(std::span<const Seal> seals, const KeyFolder& keys, ThreadPool& pool);

}  // namespace filprove::filecoin
