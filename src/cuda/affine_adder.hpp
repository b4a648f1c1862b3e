// Drives the rounds of batch-affine additions of kernels/affine.cuh.
//
// Between two rounds a few threads invert, which would leave the card idle. So the teams are dealt to several streams,
// and while one of those inverts, the others add.
#pragma once

#include <vector>

#include "cuda/kernels/affine.hpp"
#include "cuda/runtime.hpp"

namespace filprove::cuda {

class AffineAdder {
 public:
  AffineAdder(uint32_t processors, Rank rank);

  uint32_t processors() const { return processors_; }

  // With less scratch than this it fails, and with little more it is slow.
  template <int D>
  static constexpr size_t least_scratch_bytes() {
    return 32 * (slice_bytes<D>(groth16::kLongestSlice) + 2 * sizeof(Coordinate<D>)) + 3 * Arena::kAlignment;
  }

  // Adds up each slice, into its bucket or its place among the extras' sums.
  template <int D>
  void add(Stream& stream, const Slices& slices, const Census& census, Addends<D> addends, StoredAffine<D>* buckets,
           StoredAffine<D>* extra_sums, Arena scratch);

 private:
  struct Branch {
    explicit Branch(Rank rank) : stream(rank) {}

    Stream stream;
    Event joined;
  };

  template <int D>
  static constexpr size_t slice_bytes(uint32_t longest) {
    return D * sizeof(SliceStates) / 32 + (longest - 1) * sizeof(uint32_t);
  }

  uint32_t processors_;
  std::vector<Branch> branches_;
  Event forked_;
};

}  // namespace filprove::cuda
