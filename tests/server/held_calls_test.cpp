// Calls that meet a fault that may pass. The daemon's clock for holding them moves only when a test says so.
#include "harness.hpp"
#include "settings/config.hpp"

namespace filprove::server {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

TEST(Queues, WhenAllAreFullTheyLeaveAGibOfTheDefaultMarginAndALargerOneShrinksTheBudget) {
  settings::Config config;
  service::QueueSpace space(config.max_queue_size);
  std::vector<service::QueueSpace::Reservation> held;
  for (const filecoin::Kind kind : filecoin::kKinds) {
    while (auto reservation = space.reserve(kind, kMiB)) held.push_back(std::move(reservation));
  }
  const uint64_t uploads = std::max(CurioDoor::kLeastUploads * kMaxMessageBytes, config.max_queue_size);
  const uint64_t waiting = service::WaitingLine::kMostKeptBytes + service::ReplayFolder::kMaxWaitingBytes;
  EXPECT_LE(space.reserved_bytes() + uploads + waiting + kGiB, config.safety_margin);

  config.safety_margin = 0;
  const uint64_t before = config.budgets().memory_budget;
  config.max_queue_size += kGiB;
  EXPECT_EQ(config.budgets().memory_budget, before - kGiB);
}

class HeldCalls : public Harness {
 protected:
  HeldCalls() {
    options.now = [this] { return Clock::time_point(time.load()); };
  }
  ~HeldCalls() override { stop(); }

  [[nodiscard]] bool come_to_number(double calls) const {
    return test::eventually([&] { return metric("filprove_held_calls") == calls; });
  }

  [[nodiscard]] bool passes_time_until(const std::function<bool()>& condition) {
    return test::eventually([&] {
      if (metric("cuzk_running_jobs") + metric("cuzk_queue_depth") == 0) time = time.load() + 10ms;
      return condition();
    });
  }

  void remove_key() const { fs::remove(options.engine.keys.params_path(kWindow)); }

  std::atomic<std::chrono::milliseconds> time{};
};

TEST_F(HeldCalls, AreProvedAsSoonAsTheirKeyIsBackWhileOurOwnDoNotWait) {
  remove_key();
  start();
  const Pending post(client, window_post(1)), update(client, sealing(2));
  ASSERT_TRUE(come_to_number(2));
  EXPECT_TRUE(comes_to_be("unable", "SnapDeals calls are held for another try: no key"));
  EXPECT_EQ(prove(window_post(1)).failure_class(), Result::PASSING);
  EXPECT_EQ(await(submit(window_post(1)).job_id()).failure_class(), Result::PASSING);

  install_key(kWindow, folder / "keys");
  EXPECT_TRUE(proves(post.result(), window_post(1)));
  EXPECT_TRUE(proves(update.result(), sealing(2)));
  EXPECT_EQ(metric("filprove_held_calls") + metric(kMemoryBytes, "requests"), 0);
}

TEST_F(HeldCalls, OutlastAFullGpuAndOnlyTheirFirstFailureIsRecorded) {
  options.journal = {.replay_folder = folder / "failed", .replay_bytes = kMiB};
  shared.failing_loads = 9;  // three for each job
  start();
  const Pending post(client, window_post(1));
  ASSERT_TRUE(passes_time_until([&] { return post.has_ended(); }));
  EXPECT_TRUE(proves(post.result(), window_post(1)));
  EXPECT_EQ(metric("cuzk_proofs_failed_total"), 1);
  stop();
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder / "failed")), 1);
}

TEST_F(HeldCalls, WaitForRoomInTheQueue) {
  options.limits.queue_bytes = 1;
  sealing_decodes.close();
  start();
  const Pending first(client, sealing(1));
  ASSERT_TRUE(comes_to_hold(1));
  const Pending second(client, sealing(2));
  ASSERT_TRUE(come_to_number(1));
  sealing_decodes.open();
  EXPECT_TRUE(proves(second.result(), sealing(2)));
}

TEST_F(HeldCalls, FailWithTheirCauseInTheEnd) {
  remove_key();
  start();
  const Pending post(client, window_post(1));
  ASSERT_TRUE(come_to_number(1));
  time = 5min;
  EXPECT_EQ(post.result().status(), Result::FAILED);
  EXPECT_EQ(post.result().failure_class(), Result::PASSING);
  EXPECT_TRUE(holds(post.result().error_message(), {"no key"}));
}

TEST_F(HeldCalls, AreListedUnderOneIdAndCanBeCancelled) {
  remove_key();
  start();
  const Pending post(client, window_post(1));
  ASSERT_TRUE(come_to_number(1));
  const pb::Job first = status().jobs(0);
  EXPECT_TRUE(holds(first.why_held(), {"no key"}));

  shared.loads.close();
  install_key(kWindow, folder / "keys");
  ASSERT_TRUE(shared.loads.reached());
  ASSERT_EQ(status().jobs_size(), 1);
  EXPECT_EQ(status().jobs(0).job_id(), first.job_id());
  pb::CancelProofRequest cancel;
  cancel.set_job_id(first.job_id());
  client.call<pb::CancelProofResponse>("CancelProof", cancel);
  EXPECT_EQ(post.result().failure_class(), Result::CANCELLATION);
}

TEST_F(HeldCalls, DoNotDelayADrain) {
  options.limits.queue_bytes = 1;
  remove_key();
  start();
  const Pending post(client, window_post(1)), one(client, sealing(2)), other(client, sealing(3));
  ASSERT_TRUE(come_to_number(3));
  daemon->drain();
  for (const Pending* call : {&post, &one, &other}) EXPECT_EQ(call->status().code, Code::unavailable);
}

TEST_F(HeldCalls, AreNeverThoseWithBadInputOrThatSomeoneCancels) {
  shared.loads.close();
  start();
  pb::SubmitProofRequest bad = window_post(1);
  bad.clear_vanilla_proofs();
  EXPECT_EQ(Pending(client, bad).result().failure_class(), Result::BAD_INPUT);

  const Pending post(client, window_post(1));
  ASSERT_TRUE(comes_to_hold(1));
  pb::CancelProofRequest cancel;
  cancel.set_job_id(status().jobs(0).job_id());
  client.call<pb::CancelProofResponse>("CancelProof", cancel);
  EXPECT_EQ(post.result().failure_class(), Result::CANCELLATION);
}

}  // namespace
}  // namespace filprove::server
