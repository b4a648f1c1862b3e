#pragma once

#include "cuda/arith/field.cuh"
#include "cuda/kernels/ntt.hpp"

namespace filprove::cuda {

DEVICE Fr32 twiddle(Twiddles twiddles, uint32_t node) {
  const Fr32 low{twiddles.low[node % Twiddles::kLow]};
  return node < Twiddles::kLow ? low : low * Fr32{twiddles.high[node / Twiddles::kLow]};
}

}  // namespace filprove::cuda
