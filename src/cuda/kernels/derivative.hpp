// What a quotient may need beside the rows and the transforms: a derivative's factors, and a change of order.
#pragma once

#include <cuda_runtime.h>

#include "cuda/layout.hpp"

namespace filprove::cuda {

// Multiplies the element in the place of value k by j·factor/2^256, where j = −k mod n. The integer j is used as it is,
// which in Montgomery form stands for j/2^256.
void multiply_by_degree(cudaStream_t stream, Scalar* data, uint32_t log2, const Scalar& factor);

// From bit-reversed order to natural order, or back, in place.
void reverse_order(cudaStream_t stream, Scalar* data, uint32_t log2);

}  // namespace filprove::cuda
