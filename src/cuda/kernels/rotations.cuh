// One product gives both rotations, as 1 + β + β² = 0. The kernel is bound by memory, so its results pass through
// shared memory, and neighbouring threads write neighbouring pieces.
#pragma once

#include "cuda/arith/curve.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/rotations.hpp"

namespace filprove::cuda {
namespace rotations {

inline constexpr uint32_t kThreads = 128;

// A null list counts up.
struct Lists {
  const uint32_t *from, *to;
  uint32_t copies, count;
};

template <int D>
__global__ void __launch_bounds__(kThreads)
    rotate(const StoredAffine<D>* points, Lists lists, Words<12> beta, RotatedPoint<D>* table) {
  constexpr uint32_t kPoints = kThreads / D, kPieces = sizeof(RotatedPoint<D>) / sizeof(Words<4>);
  __shared__ struct {
    RotatedPoint<D> point;
    Words<4> gap;  // keeps the threads' pieces in different banks
  } own[kPoints];

  if (const uint32_t i = Team<D>::index(); i < lists.count) {
    const StoredAffine<D>& from = points[lists.from != nullptr ? lists.from[i / lists.copies] : i];
    const Fp x{load(from.x).words}, y{load(from.y).words}, turned = Fp::product(x, {beta});
    RotatedPoint<D>& to = own[threadIdx.x / D].point;
    store(to.x[0], x.words), store(to.x[1], turned.words), store(to.x[2], (-(x + turned)).words), store(to.y, y.words);
  }
  __syncthreads();
#pragma unroll
  for (uint32_t piece = threadIdx.x; piece < kPoints * kPieces; piece += kThreads) {
    const uint32_t i = blockIdx.x * kPoints + piece / kPieces;
    if (i >= lists.count) break;
    reinterpret_cast<Words<4>*>(&table[lists.to != nullptr ? lists.to[i] : i])[piece % kPieces] =
        reinterpret_cast<const Words<4>*>(&own[piece / kPieces].point)[piece % kPieces];
  }
}

}  // namespace rotations

template <int D>
void Rotations<D>::gather(cudaStream_t stream, const StoredAffine<D>* points, const uint32_t* picks, uint32_t count,
                          uint32_t copies, RotatedPoint<D>* table) const {
  using namespace rotations;
  launch<rotate<D>, kThreads>(D * count * copies, stream, points, Lists{picks, nullptr, copies, count * copies}, beta,
                              table);
}

template <int D>
void Rotations<D>::scatter(cudaStream_t stream, const StoredAffine<D>* points, const uint32_t* places, uint32_t count,
                           RotatedPoint<D>* table) const {
  using namespace rotations;
  launch<rotate<D>, kThreads>(D * count, stream, points, Lists{nullptr, places, 1, count}, beta, table);
}

}  // namespace filprove::cuda
