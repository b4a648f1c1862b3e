// The transforms of ntt.hpp, with their twiddle products on the tensor cores. They need sm_80.
#pragma once

#include "cuda/kernels/ntt.hpp"

namespace filprove::cuda {

// One twiddle as the matrix of bytes that multiplies by it, in the shares of a warp's lanes.
struct TwiddleMatrix {
  // Those of the first kTwiddles twiddles, then that of −1.
  static constexpr uint32_t kTwiddles = 1U << 14, kCount = kTwiddles + 1;

  Words<4> word[3][32];
};

inline constexpr int kLeastTensorArchitecture = 80;
inline constexpr uint32_t kLeastTensorLog2 = 16, kMostTensorLog2 = 27;

constexpr bool suits_tensor_cores(uint32_t log2) { return kLeastTensorLog2 <= log2 && log2 <= kMostTensorLog2; }

// `twiddles` are the forward ones, here and below.
void make_twiddle_matrices(cudaStream_t stream, Twiddles twiddles, const Scalar& over_minus_255,
                           TwiddleMatrix* matrices);

void transform(cudaStream_t stream, const Route& route, Twiddles twiddles, const TwiddleMatrix* matrices);

}  // namespace filprove::cuda
