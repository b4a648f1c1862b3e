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
  // `at_any_size` is for tests, whose sums are too small to gain.
  AffineAdder(uint32_t processors, Rank rank, bool at_any_size = false);

  // Whether a pass of that many entries gains, if its buckets' runs are long enough.
  bool suits(uint64_t entries) const { return at_any_size_ || entries >= kLeastEntriesPerProcessor * processors_; }

  // Adds the sorted entries, whose keys are at most `max_key`, to their buckets. Does nothing, and returns false, if
  // XYZZ would be faster or the scratch is too small.
  template <int D>
  bool try_add(Stream& stream, Entries sorted, uint32_t count, uint32_t max_key, const StoredAffine<D>* points,
               StoredXyzz<D>* buckets, Arena scratch);

  uint64_t entries_added() const { return entries_added_; }

 private:
  static constexpr uint64_t kLeastEntriesPerProcessor = 100'000;

  struct Branch {
    explicit Branch(Rank rank) : stream(rank) {}

    Stream stream;
    Event joined;
  };

  template <int D>
  void run_rounds(Stream& stream, const AffineSlices<D>& slices, uint32_t branch_teams);

  uint32_t processors_;
  bool at_any_size_;
  std::vector<Branch> branches_;
  Event forked_;
  uint64_t entries_added_ = 0;
};

}  // namespace filprove::cuda
