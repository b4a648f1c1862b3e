// Who goes first, who waits for whom, and how jobs end early.
#include "rig.hpp"

namespace filprove::engine {
namespace {

using Order = Rig;
using Cancel = Rig;
using Jobs = std::vector<JobId>;

TEST_F(Order, IsByPriorityAndThenByArrival) {
  shared.steps.close();
  start();
  const JobId low = submit_ready(request_for(kWindow), Priority::low);
  ASSERT_TRUE(shared.steps.reached());
  const JobId normal = submit_ready(request_for(kWindow));
  const JobId later = submit_ready(request_for(kWindow));
  const JobId high = submit_ready(request_for(kWindow), Priority::high);
  const JobId critical = submit_ready(request_for(kWindow), Priority::critical);

  const Jobs expected{critical, high, normal, later, low};
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(engine->position(expected[i]), i);
    EXPECT_EQ(engine->status().jobs[i].id, expected[i]);
  }
  EXPECT_EQ(engine->status().lanes.front().step.value().job, low);
  shared.steps.open();
  EXPECT_EQ(in_lane_order({low, normal, later, high, critical}), expected);
  for (const JobId job : expected) EXPECT_TRUE(proves(job));
}

TEST_F(Order, AWindowPostOvertakesTenSealingJobsAtTheNextStep) {
  shared.steps.close();
  start();
  Jobs sealing(10);
  for (JobId& job : sealing) job = submit(long_request(2));
  ASSERT_TRUE(shared.steps.reached());
  const JobId post = submit_ready(request_for(kWindow), Priority::high);

  for (int step = 0; step < 3; ++step) shared.steps.let_one_pass();
  EXPECT_TRUE(proves(post));
  EXPECT_EQ(shared.events(), (Events{"load", "quotient", "quotient", "sums of 1"}));
  shared.steps.open();
  for (const JobId job : sealing) EXPECT_TRUE(proves(job));
  EXPECT_EQ(in_lane_order(sealing), sealing);
}

TEST_F(Order, TenWindowPostsAtOnceAreAllProvedInTurn) {
  start();
  Jobs posts;
  for (uint64_t i = 0; i < 10; ++i) posts.push_back(submit(request_for(kWindow, i % 2), Priority::high));
  for (const JobId job : posts) EXPECT_TRUE(proves(job));
  EXPECT_EQ(in_lane_order(posts), posts);
  EXPECT_EQ(shared.count("load"), 1);
}

TEST_F(Order, AStuckSealingRequestDoesNotDelayAWindowPostsDecoding) {
  decoding.close();
  start();
  const JobId sealing = submit(request_for(kWindow));
  ASSERT_TRUE(decoding.reached());
  const JobId post = submit(request_for(kWinning), Priority::high);  // That kind passes the gate.
  EXPECT_TRUE(proves(post));
  EXPECT_FALSE(has_ended(sealing));
}

TEST_F(Order, AWinningPostWaitsForNoStepAndNoMemory) {
  options.memory_budget = key_bytes(kWindow) + witness_bytes(kWindow);
  shared.steps.close();
  start();
  const JobId post = submit(request_for(kWindow), Priority::critical);
  ASSERT_TRUE(shared.steps.reached());
  const JobId winning = submit(request_for(kWinning), Priority::critical);
  EXPECT_EQ(engine->position(winning), 0);
  EXPECT_TRUE(proves(winning));
  EXPECT_FALSE(has_ended(post));
}

TEST_F(Order, AWinningPostWaitsForNoKeyLoadNoDecodingAndNoSharedThread) {
  shared.loads.close();
  machine::Hardware hardware = test::gated_hardware(shared, urgent);
  ThreadPool& pool = *hardware.pool;
  start(std::move(hardware));
  submit_ready(request_for(kWindow));
  ASSERT_TRUE(shared.loads.reached());

  decoding.close();
  for (const Priority priority : {Priority::normal, Priority::high}) submit(request_for(kWindow), priority);
  for (size_t i = 0; i < pool.size(); ++i) pool.submit([this] { decoding.pass(); });
  ASSERT_TRUE(decoding.reached(3 + pool.size()));

  EXPECT_TRUE(proves(submit(request_for(kWinning), Priority::critical)));
  EXPECT_EQ(shared.events(), Events{});
}

TEST_F(Order, WitnessesRunOneJobAheadOfTheLane) {
  shared.steps.close();
  start();
  Jobs jobs(20);
  for (JobId& job : jobs) job = submit(request_for(kWindow));

  // The thread that decodes the last job would rather have made witnesses, had it been allowed to.
  ASSERT_TRUE(shared.steps.reached() && eventually([&] { return jobs_with_witnesses() == 2; }));
  const JobId last = submit(request_for(kWindow));
  ASSERT_TRUE(eventually([&] { return !engine->status().jobs.back().partitions.empty(); }));
  EXPECT_EQ(engine->status().memory.witnesses, 2 * witness_bytes(kWindow));

  shared.steps.open();
  EXPECT_TRUE(proves(last));
  for (const JobId job : jobs) EXPECT_TRUE(proves(job));
  EXPECT_EQ(engine->status().memory.spare, 2 * witness_bytes(kWindow));
}

TEST_F(Cancel, StopsARunningJobAndFreesItsMemory) {
  shared.steps.close();
  start();
  const JobId job = submit(long_request(2));
  ASSERT_TRUE(shared.steps.reached());
  EXPECT_EQ(engine->status().memory.witnesses, 2 * witness_bytes(kWindow));
  EXPECT_EQ(engine->cancel(job), true);

  shared.steps.open();
  EXPECT_EQ(outcome(job).failure.value().fault, Fault::cancelled);
  EXPECT_EQ(shared.events(), (Events{"load", "quotient"}));
  EXPECT_EQ(engine->status().memory.witnesses, 0);
  EXPECT_EQ(engine->cancel(job), std::nullopt);
  EXPECT_TRUE(proves(submit(long_request(2))));
}

TEST_F(Cancel, EndsAWaitingJobAtOnceAndLetsGoOfItsRequest) {
  decoding.close();
  start();
  submit(request_for(kWindow));
  ASSERT_TRUE(decoding.reached());

  RequestPtr request = request_for(kWindow);
  const std::weak_ptr<const filecoin::Request> watcher = request;
  std::atomic<bool> cancelled = false;
  const JobId job = engine->submit(std::move(request), Priority::normal, [&](const filecoin::Outcome& outcome) {
    cancelled = outcome.failure.value().fault == Fault::cancelled;
  });
  EXPECT_EQ(engine->cancel(job), false);
  EXPECT_TRUE(eventually([&] { return cancelled.load(); }));
  EXPECT_TRUE(watcher.expired());
}

TEST_F(Cancel, DoesNotWaitForAKeyLoad) {
  shared.loads.close();
  start();
  const JobId job = submit_ready(request_for(kWindow));
  ASSERT_TRUE(shared.loads.reached());
  engine->cancel(job);
  EXPECT_EQ(outcome(job).failure.value().fault, Fault::cancelled);
}

TEST_F(Cancel, TheEnginesEndCompletesEveryJob) {
  options.memory_budget = key_bytes(kWinning) + witness_bytes(kWinning);
  options.eviction_min_idle = std::chrono::hours(1);
  start();
  ASSERT_TRUE(proves(submit(request_for(kWinning))));
  const Jobs stuck{submit(request_for(kWindow)), submit(request_for(kWindow))};
  engine.reset();
  for (const JobId job : stuck) EXPECT_EQ(outcome(job).failure.value().fault, Fault::cancelled);
}

TEST_F(Order, ACompletionMaySubmitAJob) {
  start();
  std::atomic<int> proved = 0;
  const filecoin::Completion count = [&](const filecoin::Outcome& outcome) { proved += outcome.failure ? 0 : 1; };
  engine->submit(request_for(kWindow), Priority::normal, [&](const filecoin::Outcome& outcome) {
    engine->submit(request_for(kWindow), Priority::high, count);
    count(outcome);
  });
  EXPECT_TRUE(eventually([&] { return proved == 2; }));
  engine.reset();
}

}  // namespace
}  // namespace filprove::engine
