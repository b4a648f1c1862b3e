// The time that some periods cover. They may overlap and come out of order, and no moment counts twice.
#pragma once

#include <map>

#include "base/clock.hpp"

namespace filprove {

class BusyTime {
 public:
  // A period may enclose up to this many separate ones that came before it; older ones are forgotten.
  static constexpr size_t kRemembered = 4096;

  void add(Clock::time_point start, Clock::time_point end);
  double seconds() const { return std::chrono::duration<double>(total_).count(); }

 private:
  std::map<Clock::time_point, Clock::time_point> start_by_end_;  // disjoint periods
  Clock::duration total_{};
};

}  // namespace filprove
