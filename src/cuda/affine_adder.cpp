#include "cuda/affine_adder.hpp"

#include <algorithm>

#include "base/sizes.hpp"

namespace filprove::cuda {
namespace {

// A branch's round is one block for each processor, which holds three or four.
constexpr uint32_t kFewestBranches = 4, kMostBranches = 6;

// With fewer slices a team's share of the inversions grows. With more, an urgent kernel waits longer for its block.
// G2 takes twice as long, and gets half as many.
constexpr uint32_t kFewestSlicesPerTeam = 32, kMostSlicesPerTeam = 96;

constexpr uint32_t kTailShare = 8;  // of a wave's slices: no more are finished in XYZZ

}  // namespace

AffineAdder::AffineAdder(uint32_t processors, Rank rank) : processors_(processors) {
  for (uint32_t i = 0; i < kMostBranches; ++i) branches_.emplace_back(rank);
}

// A team's part of the scratch is the same in every wave, so a branch goes on to the next without waiting for the
// others.
template <int D>
void AffineAdder::add(Stream& stream, const Slices& slices, const Census& census, Addends<D> addends,
                      StoredAffine<D>* buckets, StoredAffine<D>* extra_sums, Arena scratch) {
  if (slices.count == 0) return;
  uint32_t longest = slices.cut.longest;
  while (census.at_least(longest) == 0) --longest;
  const size_t bytes = scratch.left() - 3 * Arena::kAlignment, each = slice_bytes<D>(longest);
  const size_t team_bytes = 2 * sizeof(Coordinate<D>);

  const uint32_t branch_teams = processors_ * kAffineThreads / D;
  const bool has_many =
      std::min<size_t>(slices.count, bytes / each) >= kFewestSlicesPerTeam * kMostBranches * branch_teams;
  const auto teams = uint32_t(std::min({size_t{has_many ? kMostBranches : kFewestBranches} * branch_teams,
                                        round_up(slices.count, 32), bytes / (each + team_bytes) / 32 * 32}));
  const size_t most = std::min<size_t>((bytes / teams - team_bytes) / each, kMostSlicesPerTeam / D) * teams;
  const auto room = uint32_t(round_up(ceil_div(slices.count, ceil_div(slices.count, most)), teams));

  Wave<D> wave{.buckets = buckets,
               .continues = slices.cut.continues,
               .entries = slices.entries,
               .addends = addends,
               .room = room,
               .teams = teams,
               .steps = scratch.take<uint32_t>(size_t{room} * (longest - 1)),
               .states = scratch.take<SliceStates>(room * D / 32),
               .totals = scratch.take<Coordinate<D>>(2 * teams)};

  const std::span branches(branches_.data(), ceil_div(teams, branch_teams));
  forked_.record(stream);
  for (Branch& branch : branches) forked_.hold(branch.stream);
  for (uint32_t first = 0; first < slices.count; first += room) {
    const auto in_wave = [&](uint32_t leading) { return std::clamp(leading, first, first + room) - first; };
    const auto with_operand = [&](uint32_t j) { return j < longest ? in_wave(census.at_least(j + 1)) : 0; };
    wave.slices = slices.all + first;
    wave.extras = in_wave(slices.crowding.extras);
    wave.extra_sums = extra_sums + std::min(first, slices.crowding.extras);

    for (Round round{0, with_operand(0)}; round.slices != 0; round = {round.number + 1, round.later_slices}) {
      round.later_slices = with_operand(round.number + 1);
      const uint32_t busy = std::min(teams, round.slices);
      const bool is_tail = round.slices <= std::min(teams, with_operand(0) / kTailShare) && round.later_slices != 0;
      for (uint32_t team = 0; team < busy; team += branch_teams) {
        Stream& branch = branches[team / branch_teams].stream;
        const TeamRange some{team, std::min(branch_teams, busy - team)};
        is_tail ? wave.finish(branch, some, round) : wave.run(branch, some, round);
        if (round.number % 8 == 7) branch.pace();
      }
      if (is_tail) break;
    }
  }
  for (Branch& branch : branches) {
    branch.joined.record(branch.stream);
    branch.joined.hold(stream);
  }
}

template void AffineAdder::add(Stream&, const Slices&, const Census&, Addends<1>, StoredAffine<1>*, StoredAffine<1>*,
                               Arena);
template void AffineAdder::add(Stream&, const Slices&, const Census&, Addends<2>, StoredAffine<2>*, StoredAffine<2>*,
                               Arena);

}  // namespace filprove::cuda
