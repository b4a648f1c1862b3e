#include "cuda/affine_adder.hpp"

#include <algorithm>

#include "base/sizes.hpp"
#include "cuda/kernels/buckets.hpp"

namespace filprove::cuda {
namespace {

// A branch's round is one block for each processor, which holds three or four.
constexpr uint32_t kFewestBranches = 4, kMostBranches = 6;

// With fewer slices a team waits for inversions. With more, their sums cost more than the longer rounds gain.
constexpr uint32_t kFewestSlicesPerTeam = 32, kMostSlicesPerTeam = 96;
constexpr uint32_t kShortestSlice = 16;

// The end of a run costs an addition in XYZZ.
constexpr uint32_t kShortestMeanRun = 8;

constexpr uint32_t slice_count(uint32_t entries, uint32_t length) {
  return uint32_t(round_up(ceil_div(entries, length), kAffineGroup));
}

template <int D>
constexpr size_t scratch_needed(size_t slices, size_t teams, size_t buckets) {
  return slices * (D * sizeof(SliceStates) / 32 + sizeof(uint32_t)) + 2 * teams * sizeof(Coordinate<D>) +
         buckets * sizeof(StoredAffine<D>) + Buckets<D>::carry_bytes(ceil_div(slices, kSliceCarries)) +
         8 * Arena::kAlignment;
}

}  // namespace

AffineAdder::AffineAdder(uint32_t processors, Rank rank, bool at_any_size)
    : processors_(processors), at_any_size_(at_any_size) {
  for (uint32_t i = 0; i < kMostBranches; ++i) branches_.emplace_back(rank);
}

template <int D>
bool AffineAdder::try_add(Stream& stream, Entries sorted, uint32_t count, uint32_t max_key,
                          const StoredAffine<D>* points, StoredXyzz<D>* buckets, Arena scratch) {
  if (!at_any_size_ && (!suits(count) || count / kShortestMeanRun < max_key)) return false;

  const uint32_t branch_teams = processors_ * kAffineThreads / D, most_teams = kMostBranches * branch_teams;
  const auto teams_for = [&](uint32_t slices) {
    return slices >= kFewestSlicesPerTeam * most_teams ? most_teams : kFewestBranches * branch_teams;
  };
  const auto fits = [&](uint32_t slices) {
    return scratch_needed<D>(slices, teams_for(slices), max_key) <= scratch.left();
  };
  uint32_t length = kShortestSlice, slices = slice_count(count, length);
  while (length < kLongestAffineSlice && (slices > kMostSlicesPerTeam * most_teams || !fits(slices))) {
    slices = slice_count(count, length *= 2);
  }
  if (!fits(slices)) return false;
  const uint32_t teams = teams_for(slices);

  const AffineSlices<D> all{.sorted = sorted,
                            .entries = count,
                            .points = points,
                            .length = length,
                            .count = slices,
                            .teams = teams,
                            .states = scratch.take<SliceStates>(slices * D / 32),
                            .last_keys = scratch.take<uint32_t>(slices),
                            .first_used = scratch.take<uint32_t>(1),
                            .totals = scratch.take<Coordinate<D>>(2 * teams),
                            .ended = scratch.take<StoredAffine<D>>(max_key)};
  stream.clear(all.ended, max_key * sizeof *all.ended);
  AffineRounds<D>::arrange(stream, all);
  run_rounds(stream, all, branch_teams);
  Buckets<D>::accumulate(stream, all, max_key, buckets, scratch);
  entries_added_ += count;
  return true;
}

template <int D>
void AffineAdder::run_rounds(Stream& stream, const AffineSlices<D>& slices, uint32_t branch_teams) {
  const std::span branches(branches_.data(), slices.teams / branch_teams);
  forked_.record(stream);
  for (Branch& branch : branches) forked_.hold(branch.stream);
  for (uint32_t round = 0; round < slices.length; ++round) {
    for (uint32_t b = 0; b < branches.size(); ++b) {
      AffineRounds<D>::run(branches[b].stream, slices, {b * branch_teams, branch_teams}, round);
      if (round % 8 == 7) branches[b].stream.pace();
    }
  }
  for (Branch& branch : branches) {
    branch.joined.record(branch.stream);
    branch.joined.hold(stream);
  }
}

template bool AffineAdder::try_add(Stream&, Entries, uint32_t, uint32_t, const StoredAffine<1>*, StoredXyzz<1>*, Arena);
template bool AffineAdder::try_add(Stream&, Entries, uint32_t, uint32_t, const StoredAffine<2>*, StoredXyzz<2>*, Arena);

}  // namespace filprove::cuda
