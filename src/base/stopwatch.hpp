#pragma once

#include "base/clock.hpp"

namespace filprove {

// The time in which any of several activities runs. They may overlap, and one that has not stopped counts up to now.
class Stopwatch {
 public:
  void start(Clock::time_point now) { move_to(now), ++running_; }
  void stop(Clock::time_point now) { move_to(now), --running_; }
  double seconds(Clock::time_point now) const { return seconds_ + (running_ != 0 ? seconds_between(since_, now) : 0); }

 private:
  void move_to(Clock::time_point now) { seconds_ = seconds(now), since_ = now; }

  unsigned running_ = 0;
  double seconds_ = 0;
  Clock::time_point since_;
};

}  // namespace filprove
