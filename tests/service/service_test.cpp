// The service behind a door that speaks no protocol. Its requests are empty, so each job fails as it is decoded and
// needs no key. That keeps these tests quick under ThreadSanitizer.
#include "service/service.hpp"

#include <gtest/gtest.h>

#include <future>
#include <random>

#include "base/log.hpp"
#include "fake_caller.hpp"
#include "service/metrics.hpp"
#include "service/stored_jobs.hpp"
#include "support/gated_backend.hpp"
#include "support/metric_values.hpp"
#include "support/paths.hpp"

namespace filprove::service {
namespace {

using namespace std::chrono_literals;
using filecoin::Kind;

struct FakeDoor final : Door {
  std::chrono::milliseconds report_draining() override {
    reported = true;
    return {};
  }
  void send_clients_away() override {
    shut = true;
    shutting.pass();
  }
  bool has_clients() const override { return false; }

  std::atomic<bool> reported = false, shut = false;
  test::Gate shutting;
};

class ServiceTest : public testing::Test {
 protected:
  struct Call {
    std::shared_ptr<FakeCaller> caller = std::make_shared<FakeCaller>();
    std::optional<std::string> job;
  };

  ServiceTest() {
    log::set_level(log::Level::off);
    options.limits = {.queue_bytes = kGiB, .result_ttl = 1h};
    options.now = [this] { return Clock::time_point(time.load()); };
    options.engine.keys = {folder / "keys"};
    options.engine.decode = [this](const filecoin::Request& request, ThreadPool& threads) {
      if (request.kind == Kind::snap) sealing.pass();
      if (request.kind == Kind::winning_post && request.miner % 2 == 0) fail(Fault::memory, "a cause that may pass");
      return filecoin::decode(request, threads);
    };
  }
  ~ServiceTest() override {
    sealing.open();
    service.reset();
  }

  void start() {
    service.emplace(options, machine::Hardware::open({.backend = machine::BackendChoice::cpu, .threads = 2}));
  }

  static Submission submission(Kind kind, uint64_t content) {
    const filecoin::Request request{.kind = kind, .sector_size = 2048, .miner = content};
    return {std::make_shared<const filecoin::Request>(request), filecoin::default_priority(kind), "a label", "a peer",
            kMiB};
  }

  Call prove(Kind kind, uint64_t content) {
    Call call;
    call.job = service->prove(submission(kind, content), service->enter(), call.caller);
    return call;
  }

  Call prove_or_hold(Kind kind, uint64_t content) {
    Call call;
    service->prove_or_hold(submission(kind, content), service->enter(), call.caller);
    return call;
  }

  Call submit(Kind kind, uint64_t content) {
    Call call;
    call.job = service->submit(submission(kind, content), service->enter(), call.caller);
    return call;
  }

  Call await(const std::string& job, const Peer& peer = {"a peer"}) {
    Call call;
    if (service->jobs().await(job, call.caller, peer)) call.job = job;
    return call;
  }

  const test::TempDir folder;
  std::atomic<std::chrono::seconds> time{};
  Options options;
  test::Gate sealing;
  std::optional<Service> service;
};

TEST_F(ServiceTest, AJobThatIsSharedStopsWithItsLastCallerAndARetryGetsANewOne) {
  start();
  sealing.close();
  const Call first = prove(Kind::snap, 1), second = prove(Kind::snap, 1);
  EXPECT_EQ(first.job, second.job);
  EXPECT_NE(prove(Kind::snap, 2).job, first.job);

  second.caller->hang_up();
  const Call third = prove(Kind::snap, 1);
  EXPECT_EQ(third.job, first.job);
  first.caller->hang_up();
  third.caller->hang_up();
  const Call retry = prove(Kind::snap, 1);
  EXPECT_NE(retry.job, first.job);

  sealing.open();
  EXPECT_EQ(retry.caller->final_end(), "decoded");
  EXPECT_EQ(await(*first.job).caller->final_end(), "cancelled");
}

TEST_F(ServiceTest, ASubmittedJobNeedsNoCallerUntilOneWhoAwaitsItHangsUp) {
  start();
  sealing.close();
  const Call kept = submit(Kind::snap, 1), dropped = submit(Kind::snap, 2);
  EXPECT_EQ(service->jobs().position(*dropped.job), 1);
  prove(Kind::snap, 1).caller->hang_up();
  await(*dropped.job).caller->hang_up();

  sealing.open();
  EXPECT_EQ(await(*kept.job).caller->final_end(), "decoded");
  EXPECT_EQ(await(*dropped.job).caller->final_end(), "cancelled");
  EXPECT_EQ(kept.caller->answers, 0);
  EXPECT_FALSE(await("nobody's").job);
}

TEST_F(ServiceTest, OnlyALocalOrListedPeerCanStopTheJobOfAnotherHost) {
  start();
  sealing.close();
  const auto submit_from = [&](const std::string& peer, uint64_t content) {
    Submission its = submission(Kind::snap, content);
    its.peer = peer;
    return service->submit(its, service->enter(), std::make_shared<FakeCaller>()).value();
  };
  const Peer owner{"ipv4:10.0.0.5:1"}, neighbour{"ipv4:10.0.0.6:1"}, listed{"ipv4:10.0.0.7:1", true};
  const std::string kept = submit_from(owner.name, 1), own = submit_from(owner.name, 2),
                    any = submit_from(owner.name, 3);
  EXPECT_EQ(service->cancel(kept, neighbour), Cancellation::not_allowed);
  await(kept, neighbour).caller->hang_up();
  EXPECT_EQ(submit_from(neighbour.name, 2), own);
  EXPECT_EQ(service->cancel(own, owner), Cancellation::not_allowed);  // now that another host has joined it
  EXPECT_NE(service->cancel(any, listed), Cancellation::not_allowed);
  const std::string alone = submit_from(owner.name, 4);
  EXPECT_NE(service->cancel(alone, {"ipv4:10.0.0.5:2"}), Cancellation::not_allowed);

  sealing.open();
  for (const std::string& job : {kept, own}) EXPECT_EQ(await(job).caller->final_end(), "decoded");
  for (const std::string& job : {any, alone}) EXPECT_EQ(await(job).caller->final_end(), "cancelled");
}

TEST_F(ServiceTest, AStoredJobIsTriedUntilItHasAResultAndOnlyItsFirstFailureCounts) {
  std::atomic<int> reads = 0, failures = 0;
  std::promise<std::string> error;
  start();
  StoredJobs stored(*service, 1);
  stored.add({.read = [&] { return filecoin::Request{.kind = Kind::winning_post, .miner = ++reads <= 3 ? 2U : 1U}; },
              .on_passing_failure = [&](const std::string&) { ++failures; },
              .on_result = [&](const Bytes&, const std::string& why) { error.set_value(why); }});
  ASSERT_TRUE(test::eventually([&] {
    if (failures > 0) time = time.load() + 1s;
    return reads == 4;
  }));
  EXPECT_NE(error.get_future().get(), "a cause that may pass");
  EXPECT_EQ(failures, 3);
  EXPECT_GE(time.load(), 2s + 4s + 8s);
  EXPECT_EQ(service->status().totals.failed(), 2);  // the first passing failure, and the bad input
}

TEST_F(ServiceTest, AFullQueueRefusesOnlyNewSealing) {
  options.limits.queue_bytes = kMiB;
  start();
  sealing.close();
  const Call first = prove(Kind::snap, 1), refused = prove(Kind::snap, 2);
  EXPECT_FALSE(refused.job);
  EXPECT_EQ(refused.caller->end(), "queue full");
  EXPECT_EQ(prove(Kind::snap, 1).job, first.job);
  EXPECT_EQ(prove(Kind::window_post, 1).caller->final_end(), "decoded");
  EXPECT_EQ(test::metric_values(metrics_text(service->status()), "filprove_queue_refusals_total"), std::vector{1.0});
}

TEST_F(ServiceTest, ADrainRefusesNewSealingOnlyOnceEveryDoorHasSentItsClientsAway) {
  start();
  sealing.close();
  const Call early = prove(Kind::snap, 1);
  FakeDoor one, other;
  other.shutting.close();
  std::future<void> drained = std::async(std::launch::async, [&] { service->drain({&one, &other}); });
  EXPECT_TRUE(test::eventually([&] { return one.reported && other.reported; }));
  EXPECT_TRUE(service->is_draining());

  const Call held = prove(Kind::snap, 2);
  EXPECT_FALSE(held.job);
  EXPECT_EQ(prove(Kind::winning_post, 1).caller->final_end(), "decoded");
  EXPECT_FALSE(one.shut);

  sealing.open();
  EXPECT_TRUE(other.shutting.reached());
  EXPECT_TRUE(one.shut);
  EXPECT_EQ(early.caller->end(), "decoded");
  EXPECT_EQ(held.caller->end(), "");

  other.shutting.open();
  drained.get();
  EXPECT_EQ(held.caller->end(), "restarting");
}

TEST_F(ServiceTest, TheWorkForManyCallersGrowsWithTheirNumber) {
  constexpr size_t kCallers = 5000;
  start();
  sealing.close();
  const Call stays = prove(Kind::snap, 1);
  FakeCaller::times_asked = 0;
  std::vector<Call> calls;
  while (calls.size() < kCallers) calls.push_back(await(*stays.job));
  for (const Call& call : calls) call.caller->hang_up();
  EXPECT_LT(FakeCaller::times_asked, 6 * kCallers);

  sealing.open();
  EXPECT_EQ(stays.caller->final_end(), "decoded");
}

TEST(WaitingList, DoesNotGrowWithThoseWhoHaveLeft) {
  WaitingList list;
  auto last = std::make_shared<FakeCaller>();
  for (int i = 0; i < 1000; ++i) {
    list.add(last);
    std::exchange(last, std::make_shared<FakeCaller>())->hang_up();
  }
  EXPECT_LE(std::ranges::distance(list), 2);
  EXPECT_FALSE(list.anyone_waits());
}

// Callers come, share, leave and cancel on several threads, while another reads and the drain begins.
TEST_F(ServiceTest, InACrowdEveryoneWhoStaysIsAnsweredOnce) {
  options.limits.queue_bytes = 8 * kMiB;
  options.journal = {.trace = folder / "trace.json", .replay_folder = folder / "failed", .replay_bytes = 4 * kKiB};
  start();
  FakeDoor door;
  std::optional<Drain::Ticket> keeps_it_open = service->enter();
  std::atomic<size_t> made = 0;

  const auto crowd = [&](uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<Call> calls;
    for (; calls.size() < 220; ++made) {
      if (random() % 2 == 0)
        calls.push_back(prove_or_hold(random() % 2 == 0 ? Kind::snap : Kind::winning_post, random() % 6));
      const Call call = prove(random() % 2 == 0 ? Kind::snap : Kind::window_post, random() % 6);
      calls.push_back(call);
      if (!call.job) continue;
      if (random() % 4 == 0) calls.push_back(await(*call.job));
      if (random() % 4 == 0) call.caller->hang_up();
      if (random() % 8 == 0) service->cancel(*call.job, {"a peer"});
      if (random() % 8 == 0) metrics_text(service->status());
    }
    return calls;
  };
  std::vector<std::future<std::vector<Call>>> crowds;
  while (crowds.size() < 4) crowds.push_back(std::async(std::launch::async, crowd, crowds.size()));
  EXPECT_TRUE(test::eventually([&] { return made >= 200; }));
  std::future<void> drained = std::async(std::launch::async, [&] { service->drain({&door}); });
  for (const auto& each : crowds) each.wait();
  keeps_it_open.reset();
  drained.get();

  for (auto& each : crowds) {
    for (const Call& call : each.get()) {
      EXPECT_LE(call.caller->answers, 1);
      EXPECT_NE(call.caller->end(), "");
    }
  }
  EXPECT_TRUE(test::eventually([&] { return service->status().request_bytes == 0; }));
}

}  // namespace
}  // namespace filprove::service
