#include "groth16/pinned_points.hpp"

#include <algorithm>

namespace filprove::groth16 {

PinnedRanges PinnedRanges::of(const Plan& plan) {
  PinnedRanges ranges{.piece_bytes = plan.piece_bytes};
  for (const List list : kLists) {
    const auto [resident, pinned, reread] = plan[list];
    if (pinned != 0)
      ranges.lists[size_t(list)] = {resident * point_bytes(list), (resident + pinned) * point_bytes(list)};
  }
  return ranges;
}

PinnedRanges PinnedRanges::operator|(const PinnedRanges& other) const {
  PinnedRanges both{.piece_bytes = std::max(piece_bytes, other.piece_bytes)};
  std::ranges::transform(lists, other.lists, both.lists.begin(), [](Range a, Range b) {
    return a.end == 0 ? b : b.end == 0 ? a : Range{std::min(a.begin, b.begin), std::max(a.end, b.end)};
  });
  return both;
}

uint64_t PinnedRanges::bytes() const {
  uint64_t total = 0;
  for (const auto [begin, end] : lists) total += end - begin;
  return total;
}

const std::byte* PinnedPoints::piece(List list, uint64_t index) const {
  const std::lock_guard lock(mutex_);
  const auto found = pieces_.find({list, index});
  return found == pieces_.end() ? nullptr : found->second.get();
}

void PinnedPoints::add(List list, uint64_t index, std::shared_ptr<const std::byte> piece) {
  const std::lock_guard lock(mutex_);
  pieces_.emplace(std::pair(list, index), std::move(piece));
}

}  // namespace filprove::groth16
