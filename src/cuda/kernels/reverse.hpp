#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/row_code.hpp"
#include "cuda/layout.hpp"

namespace filprove::cuda {

// From bit-reversed order to natural order, or back, in place.
void reverse_order(cudaStream_t stream, Scalar* data, uint32_t log2);
void reverse_order(cudaStream_t stream, RowCode* codes, uint32_t log2);

}  // namespace filprove::cuda
