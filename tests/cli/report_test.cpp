#include "cli/bench/report.hpp"

#include <gtest/gtest.h>

namespace filprove::cli {
namespace {

TEST(BenchReport, ACardIsBusyForAtMostTheWholeRun) {
  Report report{.seconds = 4};
  report.note_use({.busy_seconds = 10}, {.busy_seconds = 13});
  EXPECT_EQ(report.busy_share, 0.75);
  report.note_use({.busy_seconds = 10}, {.busy_seconds = 14.5});  // with a step that began before the run
  EXPECT_EQ(report.busy_share, 1);
}

}  // namespace
}  // namespace filprove::cli
