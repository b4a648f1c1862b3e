// The host's part of a proof: blinding what a Backend has summed.
#pragma once

#include "groth16/backend.hpp"
#include "groth16/blinding.hpp"
#include "groth16/proof.hpp"
#include "groth16/verifying_key.hpp"

namespace filprove::groth16 {

// The proof from H and from the sums over all variables. Nothing here checks it: verify() its bytes before they leave.
// Sums without B1 take only a fresh blinding.
ProofBytes finish_unchecked(const VerifyingKey& key, const G1& h, const Sums& sums, const Blinding& blinding);

// Both steps of a backend and the finish, for one witness, waiting for each.
ProofBytes prove_unchecked(Backend& backend, LoadedKey& loaded, const VerifyingKey& key, const r1cs::Witness& witness,
                           const Blinding& blinding);

}  // namespace filprove::groth16
