// The number-theoretic transform on the n-th roots of unity, for n a power of two and ω = Fr::root_of_unity(log2 n).
#pragma once

#include <span>

#include "base/thread_pool.hpp"
#include "math/fr.hpp"

namespace filprove::cpu {

// Coefficients c_j to values Σ c_j·ω^(ij), in place. Both are in natural order.
void ntt(std::span<Fr> values, ThreadPool& pool);

// The way back, with its factor 1/n.
void inverse_ntt(std::span<Fr> values, ThreadPool& pool);

// Multiplies values[i] by factor·ratio^i. On coefficients, that turns p(X) into factor·p(ratio·X).
void scale(std::span<Fr> values, const Fr& factor, const Fr& ratio, ThreadPool& pool);

}  // namespace filprove::cpu
