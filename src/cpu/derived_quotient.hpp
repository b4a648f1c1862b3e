// From a witness to the scalars of a derived key's list h. See groth16/derived.hpp.
#pragma once

#include <vector>

#include "base/thread_pool.hpp"
#include "groth16/derived.hpp"
#include "r1cs/witness.hpp"

namespace filprove::cpu {

std::vector<Fr> derived_quotient(const r1cs::Circuit& circuit, groth16::Offsets offsets, const r1cs::Witness& witness,
                                 ThreadPool& pool);

// values[j] ← j·values[j]
void multiply_by_index(std::span<Fr> values, ThreadPool& pool);

}  // namespace filprove::cpu
