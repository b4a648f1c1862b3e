// The time in which a card has worked. Its lanes overlap and report out of order, and no moment counts twice.
#pragma once

#include <map>

#include "engine/timings.hpp"

namespace filprove::engine {

class BusyTime {
 public:
  // A step may enclose up to this many separate steps of other lanes; older ones are forgotten.
  static constexpr size_t kRemembered = 4096;

  void add(Clock::time_point start, Clock::time_point end);
  double seconds() const { return std::chrono::duration<double>(total_).count(); }

 private:
  std::map<Clock::time_point, Clock::time_point> start_by_end_;  // disjoint periods
  Clock::duration total_{};
};

}  // namespace filprove::engine
