// Points of G1, each times a scalar of its own. They must be in the prime-order subgroup.
#pragma once

#include <cuda_runtime.h>

#include "cuda/layout.hpp"

namespace filprove::cuda {

// The square of the curve's parameter. On G1, z²·(x, y) = (β·x, −y) for a cube root of unity β.
inline constexpr Words<4> kZSquared{{0x00000000, 0x00000001, 0x0001a402, 0xac45a401}};

void widen_points(cudaStream_t stream, const StoredAffine<1>* points, uint32_t count, StoredXyzz<1>* out);

// Multiplies the second half of each run of 2^run_bits points, or its only point, by that run's scalar.
void multiply_points(cudaStream_t stream, StoredXyzz<1>* points, uint32_t count, uint32_t run_bits,
                     const Scalar* scalars, const Coordinate<1>& beta);

// (u, v) ← (u + v, u − v), for the points in the same place of the two halves of each run of 2^run_bits.
void add_and_subtract(cudaStream_t stream, StoredXyzz<1>* points, uint32_t count, uint32_t run_bits);

}  // namespace filprove::cuda
