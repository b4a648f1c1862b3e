#include "base/busy_time.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace filprove {
namespace {

TEST(BusyTime, CountsEachMomentOnceInWhateverOrderPeriodsCome) {
  const auto at = [](size_t second) { return Clock::time_point(std::chrono::seconds(second)); };
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    BusyTime time;
    std::bitset<120> busy;
    for (int step = 0; step < 20; ++step) {
      const size_t start = random() % 100, end = start + random() % 20;
      time.add(at(start), at(end));
      for (size_t second = start; second < end; ++second) busy.set(second);
      ASSERT_EQ(time.seconds(), busy.count());
    }
  }
}

}  // namespace
}  // namespace filprove
