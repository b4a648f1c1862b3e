// Points of G1, each times a scalar of its own. They must be in the prime-order subgroup.
#pragma once

#include <cuda_runtime.h>

#include "cuda/layout.hpp"

namespace filprove::cuda {

// The square of the curve's parameter. On G1, z²·(x, y) = (β·x, −y) for a cube root of unity β.
inline constexpr Words<4> kZSquared{{0x00000000, 0x00000001, 0x0001a402, 0xac45a401}};

// Each step changes `points` in place. A level and its twiddles are those of GroupArithmetic::butterflies.
struct PointProducts {
  cudaStream_t stream;
  StoredXyzz<1>* points;
  uint32_t count;
  Coordinate<1> beta;

  void multiply(const Scalar* scalars) const;
  void one_level(uint32_t level, const Scalar* twiddles) const;

  // `quarter_turn` is the ratio of twiddles 3 and 2.
  void two_levels(uint32_t level, const Scalar* twiddles, const Scalar& quarter_turn) const;
};

}  // namespace filprove::cuda
