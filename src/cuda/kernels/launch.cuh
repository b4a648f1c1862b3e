#pragma once

#include "base/sizes.hpp"
#include "cuda/arith/carry_chain.cuh"
#include "cuda/check.hpp"

namespace filprove::cuda {

inline constexpr uint32_t kBlockThreads = 256;

DEVICE uint32_t thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class... Parameters, class... Arguments>
void launch_grid(void (*kernel)(Parameters...), dim3 blocks, uint32_t block_threads, cudaStream_t stream,
                 const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = dim3(block_threads);
  config.stream = stream;
  if (blocks.x != 0) check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

// Starts at least `threads` threads.
template <uint32_t kThreads = kBlockThreads, class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), uint64_t threads, cudaStream_t stream, const Arguments&... arguments) {
  launch_grid(kernel, dim3(uint32_t(ceil_div(threads, kThreads))), kThreads, stream, arguments...);
}

}  // namespace filprove::cuda
