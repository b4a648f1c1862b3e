// From runs to slices. A slice is what one thread adds up, and slices are ordered by length, so that a warp's threads
// have equally much to do. Most runs are one slice, which ends in its bucket. A longer run is crowded: it also has
// extra slices of full length, whose sums are added to the bucket afterwards.
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/entries.hpp"
#include "groth16/msm_layout.hpp"

namespace filprove::cuda {

// How runs are cut. Lengths are counted in operands.
struct Cut {
  uint32_t longest;
  bool continues;  // whether a bucket's sum so far is the first operand of its own slice

  constexpr uint32_t extras(uint32_t entries) const { return entries == 0 ? 0 : (entries + continues - 1) / longest; }
  constexpr uint32_t own(uint32_t entries) const {
    return entries == 0 ? 0 : entries + continues - longest * extras(entries);
  }
};

// How many slices of each kind a cut gives.
struct Census {
  struct alignas(8) Crowding {
    uint32_t extras, runs;
  };
  Crowding crowding;
  uint32_t own[groth16::kLongestSlice + 1];  // by length

  constexpr void add(Cut cut, uint32_t entries, uint32_t runs) {
    own[cut.own(entries)] += runs;
    crowding.extras += runs * cut.extras(entries);
    crowding.runs += cut.extras(entries) != 0 ? runs : 0;
  }

  // For a length from 1 to the cut's longest.
  constexpr uint32_t at_least(uint32_t length) const {
    uint32_t slices = crowding.extras;
    for (; length <= groth16::kLongestSlice; ++length) slices += own[length];
    return slices;
  }
};

struct Slice {
  uint32_t begin;  // Operand j is entry begin + j, unless it is the bucket's sum.
  uint32_t length, bucket;
};

struct CrowdedRun {
  uint32_t bucket, first_extra, first_entry;
};

struct Slices {
  Cut cut;
  const uint32_t* entries;
  uint32_t count;
  Census::Crowding crowding;

  Slice* all;  // the extras first
  CrowdedRun* crowded;
  uint32_t* extra_keys;  // for each extra, one more than the number of its crowded run

  constexpr bool is_extra(uint32_t slice) const { return slice < crowding.extras; }
};

// Adds to `census`, which is in VRAM.
void take_census(cudaStream_t stream, const Runs& runs, Cut cut, Census* census);

// Fills in the slices' arrays. `counters` is in VRAM, and all zeros.
void cut_runs(cudaStream_t stream, const Runs& runs, const Census& census, const Slices& slices, Census* counters);

}  // namespace filprove::cuda
