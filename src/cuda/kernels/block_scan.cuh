#pragma once

#include "cuda/arith/carry_chain.cuh"

namespace filprove::cuda {

struct Scanned {
  uint32_t before, total;
};

// The sums of the earlier threads' values and of all. Every thread of the block calls it, and it is a barrier.
template <uint32_t kThreads>
DEVICE Scanned scan_block(uint32_t value) {
  __shared__ uint32_t warp_totals[kThreads / 32];
  Scanned sums{0, value};
#pragma unroll
  for (uint32_t lanes = 1; lanes < 32; lanes *= 2) {
    const uint32_t other = __shfl_xor_sync(~0U, sums.total, int(lanes));
    if ((threadIdx.x & lanes) != 0) sums.before += other;
    sums.total += other;
  }
  __syncthreads();  // An earlier call may still be reading.
  if (threadIdx.x % 32 == 0) warp_totals[threadIdx.x / 32] = sums.total;
  __syncthreads();

  sums.total = 0;
#pragma unroll
  for (uint32_t warp = 0; warp < kThreads / 32; ++warp) {
    if (warp < threadIdx.x / 32) sums.before += warp_totals[warp];
    sums.total += warp_totals[warp];
  }
  return sums;
}

// Gives each thread `count` places of its own in a list that all blocks append to, and returns the first.
template <uint32_t kThreads>
DEVICE uint32_t append_places(uint32_t* list_size, uint32_t count) {
  __shared__ uint32_t first;
  const Scanned sums = scan_block<kThreads>(count);
  if (threadIdx.x == 0) first = sums.total == 0 ? 0 : atomicAdd(list_size, sums.total);
  __syncthreads();
  return first + sums.before;
}

}  // namespace filprove::cuda
