// Data to time kernels on.
#pragma once

#include <cuda_runtime.h>

#include "cuda/layout.hpp"

namespace filprove::cuda {

// Every fourth word is below 2^28, so any aligned run of them is an element of Fr or Fp.
void fill_arbitrary(cudaStream_t stream, Words<4>* data, uint32_t count);

}  // namespace filprove::cuda
