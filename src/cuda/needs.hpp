// Which parts of a list a sum needs, so that the others need not cross the bus.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace filprove::cuda {

struct Range {
  uint64_t begin, end;
};

// In order, and none is empty.
using Needs = std::vector<Range>;

// The part of [begin, end) that lies in the words of 64 places for which `is_needed` holds.
template <class IsNeeded>
Needs needs_of(uint64_t begin, uint64_t end, const IsNeeded& is_needed) {
  Needs needs;
  for (uint64_t next = 0; begin < end; begin = next) {
    next = std::min(begin / 64 * 64 + 64, end);
    if (!is_needed(begin / 64)) continue;
    if (needs.empty() || needs.back().end != begin) needs.push_back({begin, next});
    needs.back().end = next;
  }
  return needs;
}

}  // namespace filprove::cuda
