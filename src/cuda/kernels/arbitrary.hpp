// Data to time kernels on.
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/sort.hpp"

namespace filprove::cuda {

// Every fourth word is below 2^28, so any aligned run of them is an element of Fr or Fp.
void fill_arbitrary(cudaStream_t stream, Words<4>* data, uint32_t count);

// Each names a bucket and a sign.
void fill_arbitrary_keys(cudaStream_t stream, const KeyTable& table);

}  // namespace filprove::cuda
