// The number-theoretic transform on the n-th roots of unity, for n a power of two and ω = Fr::root_of_unity(log2 n).
#pragma once

#include <span>

#include "base/thread_pool.hpp"
#include "math/fr.hpp"

namespace filprove::cpu {

// The lowest `bits` bits of x, in the opposite order.
constexpr size_t reverse_bits(uint64_t x, unsigned bits) {
  x = __builtin_bswap64(x);
  x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  return x >> 1 >> (63 - bits);  // In two shifts, as `bits` may be zero.
}

// Coefficients c_j to values Σ c_j·ω^(ij), in place. Both are in natural order.
void ntt(std::span<Fr> values, ThreadPool& pool);

// The way back, with its factor 1/n.
void inverse_ntt(std::span<Fr> values, ThreadPool& pool);

// Multiplies values[i] by factor·ratio^i. On coefficients, that turns p(X) into factor·p(ratio·X).
void scale(std::span<Fr> values, const Fr& factor, const Fr& ratio, ThreadPool& pool);

}  // namespace filprove::cpu
