// Collecting an MSM's points, each with its multiples by ω and ω².
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/entries.hpp"

namespace filprove::cuda {

template <int D>
struct Rotations {
  Words<12> beta;  // ω·(x, y) = (β·x, y)

  // table[i] ← points[picks[i / copies]], for i below count·copies.
  void gather(cudaStream_t stream, const StoredAffine<D>* points, const uint32_t* picks, uint32_t count,
              uint32_t copies, RotatedPoint<D>* table) const;

  // table[places[i]] ← points[i]
  void scatter(cudaStream_t stream, const StoredAffine<D>* points, const uint32_t* places, uint32_t count,
               RotatedPoint<D>* table) const;
};

}  // namespace filprove::cuda
