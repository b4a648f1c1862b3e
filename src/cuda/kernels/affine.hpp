// Adding up slices in affine coordinates, one entry of every slice in each round.
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/slices.hpp"

namespace filprove::cuda {

inline constexpr uint32_t kAffineThreads = 128;

// What 32 threads keep between rounds, for one slice each: x and y of its sum so far, and the product of the thread's
// earlier denominators. Each is cut into pieces of 16 bytes, so that a warp reads whole cache lines.
struct SliceStates {
  enum Part { kX, kY, kPrefix };
  Words<4> piece[3][3][32];
};

// Round j takes operand j of the wave's first `slices` slices, of which the first `later_slices` have another.
struct Round {
  uint32_t number, slices, later_slices;
};

// Some of the teams. Their rounds do not depend on those of the others.
struct TeamRange {
  uint32_t first, count;
};

// As many consecutive slices as the scratch has room for. Team t has those whose number is t modulo `teams`.
template <int D>
struct Wave {
  const Slice* slices;
  uint32_t extras;  // The first slices end in `extra_sums`, and the others in their buckets.
  StoredAffine<D>*extra_sums, *buckets;
  bool continues;
  const uint32_t* entries;
  Addends<D> addends;

  uint32_t room, teams;   // multiples of 32
  uint32_t* steps;        // room for each round but the first
  SliceStates* states;    // room·D / 32
  Coordinate<D>* totals;  // 2·teams

  constexpr uint32_t& step(uint32_t slice, uint32_t round) const { return steps[(round - 1) * room + slice]; }

  // Call it for each round in turn, and for the teams that have a slice in that round.
  void run(cudaStream_t stream, TeamRange some, Round round) const;

  // In place of this round and all later ones, if it is not the first, and no team has more than one slice in it.
  void finish(cudaStream_t stream, TeamRange some, Round round) const;
};

}  // namespace filprove::cuda
