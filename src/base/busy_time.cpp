#include "base/busy_time.hpp"

#include <algorithm>

namespace filprove {

void BusyTime::add(Clock::time_point start, Clock::time_point end) {
  auto period = start_by_end_.lower_bound(start);
  for (; period != start_by_end_.end() && period->second <= end; period = start_by_end_.erase(period)) {
    total_ -= period->first - period->second;
    start = std::min(start, period->second);
    end = std::max(end, period->first);
  }
  start_by_end_.emplace(end, start);
  total_ += end - start;
  if (start_by_end_.size() > kRemembered) start_by_end_.erase(start_by_end_.begin());
}

}  // namespace filprove
