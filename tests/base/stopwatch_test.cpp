#include "base/stopwatch.hpp"

#include <gtest/gtest.h>

#include <random>

namespace filprove {
namespace {

TEST(Stopwatch, CountsEachBusySecondOnceAndAsItPasses) {
  std::mt19937_64 random(1);
  Stopwatch watch;
  unsigned running = 0, busy_seconds = 0;
  for (Clock::time_point now; now < Clock::time_point(std::chrono::seconds(500)); now += std::chrono::seconds(1)) {
    ASSERT_EQ(watch.seconds(now), busy_seconds);
    if (random() % 3 == 0) watch.start(now), ++running;
    while (running != 0 && random() % 3 == 0) watch.stop(now), --running;
    busy_seconds += running != 0 ? 1 : 0;
  }
  EXPECT_TRUE(busy_seconds > 100 && busy_seconds < 400);
}

}  // namespace
}  // namespace filprove
