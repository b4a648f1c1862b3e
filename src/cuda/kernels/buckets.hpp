// Adding points into buckets, and buckets into sums.
#pragma once

#include <cuda_runtime.h>

#include "base/sizes.hpp"
#include "cuda/kernels/affine.hpp"
#include "cuda/runtime.hpp"

namespace filprove::cuda {

// A team of threads adds up one slice of the sorted entries. If that begins inside a bucket's run, it leaves a carry.
// The carries are sliced in turn, more finely, since there are few.
inline constexpr uint32_t kSliceEntries = 64;
inline constexpr uint32_t kSliceCarries = 8;

template <int D>
struct Buckets {
  // The scratch for the carries of that many slices, and for theirs.
  static constexpr size_t carry_bytes(size_t slices) {
    return (slices + ceil_div(slices, kSliceCarries)) * (sizeof(uint32_t) + sizeof(StoredXyzz<D>)) +
           4 * Arena::kAlignment;
  }

  // Adds each of the sorted entries to its bucket.
  static void accumulate(cudaStream_t stream, Entries sorted, uint32_t count, const StoredAffine<D>* points,
                         StoredXyzz<D>* buckets, Arena scratch);

  // The same for what the affine rounds have left of them. Their slices' sums are sliced as carries are.
  static void accumulate(cudaStream_t stream, const AffineSlices<D>& slices, uint32_t max_key, StoredXyzz<D>* buckets,
                         Arena scratch);

  // Reduces `sets` sets of 2^bits buckets each, and spoils them. For each set it writes bits + 1 points: for each bit,
  // its plane, which is the sum of the buckets whose index has that bit; then the sum of them all.
  static void reduce(cudaStream_t stream, StoredXyzz<D>* buckets, uint32_t sets, uint32_t bits, StoredJacobian<D>* out);
};

}  // namespace filprove::cuda
