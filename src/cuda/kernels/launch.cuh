#pragma once

#include "base/sizes.hpp"
#include "cuda/arith/carry_chain.cuh"
#include "cuda/check.hpp"
#include "cuda/loading.hpp"

namespace filprove::cuda {

inline constexpr uint32_t kBlockThreads = 256;

// On a data-centre card, a few kernels gain by one more block a processor, although they then spill some registers. Its
// caches are large enough to hold those.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int kSpareBlocks = 1;
#else
inline constexpr int kSpareBlocks = 0;
#endif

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
  if (blocks.x != 0 && blocks.y != 0) check(cudaLaunchKernelEx(&config, kKernel, arguments...), "launching a kernel");
}

// Starts at least `threads` threads.
template <auto kKernel, uint32_t kThreads = kBlockThreads, class... Arguments>
void launch(uint64_t threads, cudaStream_t stream, const Arguments&... arguments) {
  launch_grid<kKernel>(dim3(uint32_t(ceil_div(threads, kThreads))), kThreads, stream, arguments...);
}

// Starts at least `threads` threads for each of the rows, which blockIdx.y counts.
template <auto kKernel, class... Arguments>
void launch_rows(uint64_t threads, uint32_t rows, cudaStream_t stream, const Arguments&... arguments) {
  launch_grid<kKernel>(dim3(uint32_t(ceil_div(threads, kBlockThreads)), rows), kBlockThreads, stream, arguments...);
}

}  // namespace filprove::cuda
