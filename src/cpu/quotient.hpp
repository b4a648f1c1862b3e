// From a witness to the coefficients of h(X) = (a(X)·b(X) − c(X)) / (Xⁿ − 1).
#pragma once

#include <vector>

#include "base/thread_pool.hpp"
#include "r1cs/circuit.hpp"
#include "r1cs/witness.hpp"

namespace filprove::cpu {

// A z and B z, padded with zeros to the domain's size n.
struct Rows {
  std::vector<Fr> a, b;
};

Rows evaluate_rows(const r1cs::Circuit& circuit, const r1cs::Witness& witness, ThreadPool& pool);

// The n − 1 coefficients of h, lowest first, where c interpolates a∘b.
std::vector<Fr> quotient(Rows rows, ThreadPool& pool);

}  // namespace filprove::cpu
