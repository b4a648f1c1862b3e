#pragma once

#include <cuda_runtime.h>

namespace filprove::cuda {

// Throws unless `status` is success: Fault::memory or Fault::device, saying what filprove was `doing`.
void check(cudaError_t status, const char* doing);

}  // namespace filprove::cuda
