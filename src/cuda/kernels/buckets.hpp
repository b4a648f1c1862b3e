// Adding points into buckets, and buckets into sums.
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/entries.hpp"
#include "cuda/layout.hpp"

namespace filprove::cuda {

// A team of threads adds up one slice of the sorted entries. If that begins inside a bucket's run, it leaves a carry.
// The carries are sliced in turn, more finely, since there are few.
inline constexpr uint32_t kSliceEntries = 64;
inline constexpr uint32_t kSliceCarries = 8;

template <int D>
struct Carries {
  uint32_t* keys;
  StoredXyzz<D>* points;
};

template <int D>
struct Buckets {
  // Adds each of the sorted entries to its bucket. `carries` has room for one a slice, and `spare` for one a slice of
  // those.
  static void accumulate(cudaStream_t stream, Entries sorted, uint32_t count, const StoredAffine<D>* points,
                         StoredXyzz<D>* buckets, Carries<D> carries, Carries<D> spare);

  // Reduces `sets` sets of 2^bits buckets each, and spoils them. For each set it writes bits + 1 points: for each bit,
  // its plane, which is the sum of the buckets whose index has that bit; then the sum of them all.
  static void reduce(cudaStream_t stream, StoredXyzz<D>* buckets, uint32_t sets, uint32_t bits, StoredJacobian<D>* out);
};

}  // namespace filprove::cuda
