// Short summaries of a circuit and a witness, by which they are compared with another implementation's.
//
// With u, v, w = Fr::named("input"), ("aux") and ("row"), input j has the weight u^j and aux variable j the weight
// v^(j+1). The fingerprint of a witness is Σ z_j·weight(j), and that of a matrix M is Σ_i w^i Σ_j M_ij·weight(j).
#pragma once

#include <cstdint>
#include <optional>

#include "base/thread_pool.hpp"
#include "r1cs/circuit.hpp"
#include "r1cs/witness.hpp"

namespace filprove::r1cs {

template <class T>
struct PerMatrix {
  T a, b, c;
};

PerMatrix<uint64_t> nonzeros(const Circuit& circuit);

// Reads each block once: over its copies the sum is a geometric series.
PerMatrix<Fr> fingerprints(const Circuit& circuit, ThreadPool& pool);

Fr fingerprint(const Circuit& circuit, const Witness& witness, ThreadPool& pool);

// Evaluates every row, which takes far longer than computing the witness does. Empty if all of them hold.
std::optional<uint32_t> first_unsatisfied_row(const Circuit& circuit, const Witness& witness, ThreadPool& pool);

}  // namespace filprove::r1cs
