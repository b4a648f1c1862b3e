// The clock by which work is timed.
#pragma once

#include <chrono>

namespace filprove {

using Clock = std::chrono::steady_clock;

inline double seconds_between(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

}  // namespace filprove
