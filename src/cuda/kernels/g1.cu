// The kernels of G1. Each group has a file, so that the two compile side by side.
#include "cuda/kernels/affine.cuh"
#include "cuda/kernels/buckets.cuh"
#include "cuda/kernels/key_points.cuh"
#include "cuda/kernels/rotations.cuh"

namespace filprove::cuda {

template struct Wave<1>;
template struct BucketKernels<1>;
template struct KeyPoints<1>;
template struct Rotations<1>;

}  // namespace filprove::cuda
