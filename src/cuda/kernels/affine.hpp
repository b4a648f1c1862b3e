// Adding up slices of sorted entries in affine coordinates, one entry of every slice in each round.
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/entries.hpp"
#include "cuda/layout.hpp"

namespace filprove::cuda {

// A warp's slices lie together in memory, with their rounds interleaved.
inline constexpr uint32_t kAffineGroup = 32;
inline constexpr uint32_t kLongestAffineSlice = 128;

inline constexpr uint32_t kAffineThreads = 128;

// What 32 threads keep between rounds, for one slice each: x and y of its sum so far, and the product of the thread's
// earlier denominators. Each is cut into pieces of 16 bytes, so that a warp reads whole cache lines.
struct SliceStates {
  enum Part { kX, kY, kPrefix };
  Words<4> piece[3][3][32];
};

template <int D>
struct AffineSlices {
  Entries sorted;  // Its points are rearranged, up to the end of the last group.
  uint32_t entries;
  const StoredAffine<D>* points;

  uint32_t length, count;  // `length` is a power of two, and `count` a multiple of kAffineGroup
  uint32_t teams;          // that share the slices, in whole blocks

  SliceStates* states;     // count·D / 32
  uint32_t* last_keys;     // count
  uint32_t* first_used;    // 1: the first slice of the first group with a key other than zero
  Coordinate<D>* totals;   // 2·teams
  StoredAffine<D>* ended;  // for each bucket, infinity or its run's share of the slice inside which that run ends
};

// Some of the teams. Their rounds do not depend on those of the others.
struct TeamRange {
  uint32_t first, count;
};

template <int D>
struct AffineRounds {
  static void arrange(cudaStream_t stream, const AffineSlices<D>& slices);

  // Call it for the rounds from 0 to length − 1. After the last, `states` has each slice's share of its last run.
  static void run(cudaStream_t stream, const AffineSlices<D>& slices, TeamRange teams, uint32_t round);
};

}  // namespace filprove::cuda
