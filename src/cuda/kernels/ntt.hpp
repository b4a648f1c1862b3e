// Number-theoretic transforms over Fr, between coefficients in natural order and values in bit-reversed order.
#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "cuda/kernels/row_code.hpp"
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

// Elements that a transform finds in a table, by their code, and not in its vector.
struct SmallValues {
  const RowCode* codes = nullptr;  // null if there are none
  const Scalar* table = nullptr;
};

// What the values are multiplied by when an evaluation ends.
struct Factors {
  const Scalar* vector = nullptr;
  bool degree = false;  // value k by the integer −k mod n
};

// Coefficients to values, or values to n times the coefficients. An evaluation with factors must be followed by an
// interpolation.
struct Leg {
  static constexpr Leg evaluate(Points points, Factors factors = {}) { return {false, points, factors}; }
  static constexpr Leg interpolate(Points points) { return {true, points, {}}; }

  bool is_inverse;
  Points points;
  Factors factors;
};

// Transforms of one vector, in place and one after another. Each goes the other way than the one before it. A
// vector of one element is left as it is.
struct Route {
  Scalar* data;
  uint32_t log2;
  std::vector<Leg> legs;
  SmallValues small{};
};

void transform(cudaStream_t stream, const Route& route, Twiddles twiddles, Twiddles inverses);

// a ← a∘b
void multiply_pointwise(cudaStream_t stream, Scalar* a, const Scalar* b, uint32_t count);

// a ← α·a + β·b
void combine(cudaStream_t stream, Scalar* a, const Scalar& alpha, const Scalar* b, const Scalar& beta, uint32_t count);

}  // namespace filprove::cuda
