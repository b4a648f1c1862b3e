// The kernels of G1. Each group has a file, so that the two compile side by side.
#include "cuda/kernels/affine.cuh"
#include "cuda/kernels/buckets.cuh"
#include "cuda/kernels/key_points.cuh"

namespace filprove::cuda {

template struct AffineRounds<1>;
template struct Buckets<1>;
template struct KeyPoints<1>;

}  // namespace filprove::cuda
