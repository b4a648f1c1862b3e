#pragma once

#include "base/sizes.hpp"
#include "cuda/arith/carry_chain.cuh"
#include "cuda/check.hpp"
#include "cuda/loading.hpp"

namespace filprove::cuda {

inline constexpr uint32_t kBlockThreads = 256;

DEVICE uint32_t thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <auto kKernel>
inline const bool kIsListed = list_kernel(reinterpret_cast<const void*>(kKernel));

template <auto kKernel, class... Arguments>
void launch_grid(dim3 blocks, uint32_t block_threads, cudaStream_t stream, const Arguments&... arguments) {
  static_cast<void>(kIsListed<kKernel>);
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = dim3(block_threads);
  config.stream = stream;
  if (blocks.x != 0) check(cudaLaunchKernelEx(&config, kKernel, arguments...), "launching a kernel");
}

// Starts at least `threads` threads.
template <auto kKernel, uint32_t kThreads = kBlockThreads, class... Arguments>
void launch(uint64_t threads, cudaStream_t stream, const Arguments&... arguments) {
  launch_grid<kKernel>(dim3(uint32_t(ceil_div(threads, kThreads))), kThreads, stream, arguments...);
}

}  // namespace filprove::cuda
