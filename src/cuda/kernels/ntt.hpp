// Number-theoretic transforms over Fr, between coefficients in natural order and values in bit-reversed order.
#pragma once

#include <cuda_runtime.h>

#include "cuda/layout.hpp"

namespace filprove::cuda {

// Twiddle k is the product, over the set bits j of k, of the root of unity of order 2^(j + 2). The list serves every
// size. It is stored in two levels: twiddle k = low[k mod kLow] · high[k / kLow].
struct Twiddles {
  static constexpr uint32_t kLowBits = 17, kLow = 1U << kLowBits;
  static constexpr uint32_t kHighBits = 11, kHigh = 1U << kHighBits;
  static constexpr uint32_t kMaxLog2 = kLowBits + kHighBits;

  const Scalar* low;
  const Scalar* high;
};

// The n points at which a polynomial is evaluated: the roots of Xⁿ − 1, or those of Xⁿ + 1.
enum class Points : uint32_t { domain, coset };

// Coefficients to values, in place.
void evaluate(cudaStream_t stream, Scalar* data, uint32_t log2, Points points, Twiddles twiddles);

// Values to n times the coefficients, in place. It takes the twiddles' inverses.
void interpolate(cudaStream_t stream, Scalar* data, uint32_t log2, Points points, Twiddles inverses);

// a ← a∘b
void multiply_pointwise(cudaStream_t stream, Scalar* a, const Scalar* b, uint32_t count);

// a ← α·a + β·b
void combine(cudaStream_t stream, Scalar* a, const Scalar& alpha, const Scalar* b, const Scalar& beta, uint32_t count);

}  // namespace filprove::cuda
