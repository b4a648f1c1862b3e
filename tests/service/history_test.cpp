#include "service/history.hpp"

#include <gtest/gtest.h>

namespace filprove::service {
namespace {

TEST(History, KeepsTheLastJobsAndFailuresThatOutlastThem) {
  History history;
  for (size_t i = 0; i < 30; ++i) history.add({.job_id = std::to_string(i), .failure = engine::Failure{Fault::input}});
  for (size_t i = 0; i < 300; ++i) history.add({.failure = engine::Failure{Fault::cancelled}});
  EXPECT_EQ(history.jobs().size(), History::kJobs);
  ASSERT_EQ(history.failures().size(), History::kFailures);
  EXPECT_EQ(history.failures().back()->job_id, "29");
}

}  // namespace
}  // namespace filprove::service
