// Groth16's check, for the public inputs x with x_0 = 1:
//
//   e(A, B) = e(α, β) · e(Σ x_j · ic[j], γ) · e(C, δ)
#pragma once

#include <span>

#include "base/thread_pool.hpp"
#include "groth16/proof.hpp"
#include "groth16/verifying_key.hpp"

namespace filprove::groth16 {

enum class Verdict {
  valid,
  malformed,  // the bytes are not three finite points of the prime-order subgroups
  invalid,    // the equation does not hold
};

// `inputs` leaves out the constant one. Throws Fault::key if the key takes another number of them. A pool
// shares out the inputs, of which a WindowPoSt has 25,839.
[[nodiscard]] Verdict verify(const VerifyingKey& key, std::span<const Fr> inputs, ProofView proof,
                             ThreadPool* pool = nullptr);

}  // namespace filprove::groth16
