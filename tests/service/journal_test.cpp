#include "service/journal.hpp"

#include <gtest/gtest.h>

#include "base/log.hpp"
#include "service/metrics.hpp"
#include "support/metric_values.hpp"

namespace filprove::service {
namespace {

TEST(Journal, KeepsTheLastJobsAndFailuresThatOutlastThem) {
  log::set_level(log::Level::off);
  Journal journal({});
  const auto record = [&](size_t job, Fault fault) {
    journal.record(std::to_string(job), Submission::of({}, "", ""), {{.failure = engine::Failure{fault}}});
  };
  for (size_t i = 0; i < 30; ++i) record(i, Fault::input);
  for (size_t i = 0; i < 300; ++i) record(i, Fault::cancelled);
  const History history = journal.history();
  EXPECT_EQ(history.ended.size(), History::kMostEnded);
  ASSERT_EQ(history.failures.size(), History::kMostFailures);
  EXPECT_EQ(history.failures.back()->id, "29");
  EXPECT_EQ(history.totals.failed(), 30);
  EXPECT_EQ(history.totals.cancelled, 300);
}

TEST(Metrics, AHistogramCountsUpToEachBound) {
  Status status;
  for (const double seconds : {5.0, 5.1, 9999.0}) status.totals.kinds[0].duration.add(seconds);
  const auto up_to = [text = metrics_text(status)](const std::string& bound) {
    return test::metric_values(text, "cuzk_proof_duration_seconds_bucket", "le=\"" + bound + '"').at(0);
  };
  EXPECT_EQ((std::array{up_to("2.5"), up_to("5"), up_to("1800"), up_to("+Inf")}), (std::array{0., 1., 2., 3.}));
}

TEST(Metrics, ShowHowLongAPoStHasBeenReadingItsSectors) {
  Journal journal({});
  const Clock::time_point first = journal.begin_post_read(), second = journal.begin_post_read();
  const auto age = [&] {
    Status status{journal.history()};
    status.now = first + std::chrono::minutes(20);
    return test::metric_values(metrics_text(status), "filprove_oldest_post_read_seconds").at(0);
  };
  journal.end_post_read(second);
  EXPECT_EQ(age(), 1200);
  journal.end_post_read(first);
  EXPECT_EQ(age(), 0);
}

}  // namespace
}  // namespace filprove::service
