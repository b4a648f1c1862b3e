// The kernels of G2. Each group has a file, so that the two compile side by side.
#include "cuda/kernels/affine.cuh"
#include "cuda/kernels/buckets.cuh"
#include "cuda/kernels/key_points.cuh"
#include "cuda/kernels/rotations.cuh"

namespace filprove::cuda {

template struct Wave<2>;
template struct BucketKernels<2>;
template struct KeyPoints<2>;
template struct Rotations<2>;

}  // namespace filprove::cuda
