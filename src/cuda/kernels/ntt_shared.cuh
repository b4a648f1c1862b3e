// What the two methods of transforming have in common.
#pragma once

#include "cuda/arith/bits.cuh"
#include "cuda/arith/field.cuh"
#include "cuda/kernels/ntt.hpp"

namespace filprove::cuda {

DEVICE Fr32 twiddle(Twiddles twiddles, uint32_t node) {
  const Fr32 low{twiddles.low[node % Twiddles::kLow]};
  return node < Twiddles::kLow ? low : low * Fr32{twiddles.high[node / Twiddles::kLow]};
}

// A route's vector, as one pass sees it.
struct Vector {
  Scalar* data;
  uint32_t log2;
  SmallValues small;
  Factors factors{};

  DEVICE const Scalar& coded(uint32_t i) const {
    const RowCode code = small.codes[i];
    return code.is_wide() ? data[i] : small.table[code.values()];
  }
  DEVICE const Scalar& source(uint32_t i) const { return small.codes != nullptr ? coded(i) : data[i]; }

  DEVICE Fr32 times_factor(const Fr32& value, uint32_t i) const {
    if (factors.degree) return value * ((0 - reverse_bits(i, log2)) % (1U << log2));
    return factors.vector != nullptr ? value * Fr32{factors.vector[i]} : value;
  }
};

}  // namespace filprove::cuda
