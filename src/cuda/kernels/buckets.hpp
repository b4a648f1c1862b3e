// Adding slices into buckets, and buckets into sums.
#pragma once

#include <cuda_runtime.h>

#include "base/sizes.hpp"
#include "cuda/kernels/slices.hpp"
#include "cuda/runtime.hpp"

namespace filprove::cuda {

// How many sums of extra slices, or carries, a team adds up.
inline constexpr uint32_t kShare = 8;

template <int D>
struct BucketKernels {
  // In XYZZ coordinates, each into its bucket or its place among the extras' sums.
  static void add_slices(cudaStream_t stream, const Slices& slices, Addends<D> addends, StoredXyzz<D>* buckets,
                         StoredXyzz<D>* extra_sums);

  // Adds the extras' sums to their buckets, in that much scratch.
  static void add_extras(const Stream& stream, const Slices& slices, const StoredXyzz<D>* sums, StoredXyzz<D>* buckets,
                         Arena scratch);
  static void add_extras(const Stream& stream, const Slices& slices, const StoredAffine<D>* sums,
                         StoredAffine<D>* buckets, Arena scratch);
  static constexpr size_t extras_scratch_bytes(Census::Crowding crowding) {
    const size_t shares = ceil_div(crowding.extras, kShare);
    return (crowding.runs + shares + ceil_div(shares, kShare)) * (sizeof(uint32_t) + sizeof(StoredXyzz<D>)) +
           5 * Arena::kAlignment;
  }

  // Reduces `sets` sets of 2^bits buckets each, and spoils them. For each set it writes bits + 1 points: for each bit,
  // its plane, which is the sum of the buckets whose index has that bit; then the sum of them all.
  static void reduce(cudaStream_t stream, StoredXyzz<D>* buckets, uint32_t sets, uint32_t bits, StoredJacobian<D>* out);
};

}  // namespace filprove::cuda
