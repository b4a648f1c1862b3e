// The policies for calls that are held, on a clock that the test sets.
#include <gtest/gtest.h>

#include "base/log.hpp"
#include "fake_caller.hpp"
#include "service/retries.hpp"
#include "service/waiting_line.hpp"

namespace filprove::service {
namespace {

using namespace std::chrono_literals;
using filecoin::Kind;

TEST(FailureClass, OnlyBadInputAndACancellationAreFinal) {
  for (const Fault fault : {Fault::usage, Fault::input}) EXPECT_EQ(classify(fault), FailureClass::input);
  for (const Fault fault : {Fault::key, Fault::system, Fault::memory, Fault::device, Fault::internal}) {
    EXPECT_EQ(classify(fault), FailureClass::passing);
  }
  EXPECT_EQ(classify(Fault::cancelled), FailureClass::cancelled);
}

class Holding : public testing::Test {
 protected:
  static constexpr uint64_t kSize = 60 * kMiB;
  using Fake = std::shared_ptr<FakeCaller>;

  Holding() { log::set_level(log::Level::off); }

  static Submission submission(Kind kind, const std::string& label = "", const std::string& peer = "") {
    return {std::make_shared<const filecoin::Request>(filecoin::Request{.kind = kind}), {}, label, peer, kSize};
  }

  static void end_job(const HeldCall& call, std::optional<Fault> fault) {
    filecoin::Outcome outcome;
    if (fault) outcome.failure = {*fault, "its cause"};
    call.caller->deliver("a job", outcome);
  }

  Fake fail_once(Kind kind, Fault fault = Fault::key, const std::string& peer = "") {
    Fake caller = std::make_shared<FakeCaller>();
    end_job(retries.shield({submission(kind, "", peer), caller, space.reserve(kind, kSize)}), fault);
    return caller;
  }

  // Every try fails meanwhile. Returns the seconds at which they were made.
  std::vector<int> pass(std::chrono::seconds time) {
    std::vector<int> tries;
    for (int second = 1; second <= time.count(); ++second) {
      now += 1s;
      for (const HeldCall& call : retries.take_due()) {
        tries.push_back(second);
        end_job(call, Fault::key);
      }
    }
    return tries;
  }

  Fake join_line(const std::string& label) {
    Fake caller = std::make_shared<FakeCaller>();
    EXPECT_FALSE(line.reserve_or_wait(submission(Kind::snap, label), caller));
    return caller;
  }

  Clock::time_point now;
  QueueSpace space{kSize};  // one sealing request
  Drain drain;
  Retries retries{drain, [this] { return now; }};
  WaitingLine line{space, [this] { return now; }};
};

TEST_F(Holding, BadInputAndACancellationEndACallAtOnce) {
  EXPECT_EQ(fail_once(Kind::window_post, Fault::input)->end(), "decoded");
  EXPECT_EQ(fail_once(Kind::window_post, Fault::cancelled)->end(), "cancelled");
  EXPECT_EQ(space.reserved_bytes(), 0);
}

TEST_F(Holding, ACallIsTriedLessAndLessOftenButAtOnceWhenItsCauseMayHaveGone) {
  const Fake caller = fail_once(Kind::window_post);
  EXPECT_EQ(pass(60s), (std::vector{1, 3, 7, 15, 31, 47}));
  EXPECT_EQ(space.reserved_bytes(), kSize);
  EXPECT_EQ(retries.concerns().at(0).cause, "WindowPoSt calls are held for another try: its cause");

  end_job(retries.take_due(1).at(0), std::nullopt);
  EXPECT_EQ(caller->end(), "proved");
  EXPECT_EQ(space.reserved_bytes(), 0);
  EXPECT_TRUE(retries.concerns().empty());
}

TEST_F(Holding, CuriosAttemptsSpanMostOfADeadlineAndEachEnds) {
  for (const auto& [kind, attempts, total] :
       {std::tuple{Kind::window_post, 5, 1500s}, {Kind::snap, 3, 1800s}, {Kind::winning_post, 1, 25s}}) {
    const Clock::time_point began = now;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const Fake caller = fail_once(kind);
      while (caller->is_waiting() && now - began < 1h) pass(1s);
      EXPECT_EQ(caller->end(), "passing");
    }
    EXPECT_EQ(now - began, total);
  }
}

TEST_F(Holding, ATryThatIsUnderWayIsNotCutShort) {
  const Fake caller = fail_once(Kind::window_post);
  now += 1s;
  const HeldCall running = retries.take_due().at(0);
  pass(10min);
  end_job(running, std::nullopt);
  EXPECT_EQ(caller->end(), "proved");
}

TEST_F(Holding, SealingCallsLeaveCurioRoomToStartAPoSt) {
  std::vector<Fake> sealing;
  while (sealing.size() < 10) sealing.push_back(fail_once(Kind::porep));
  const Fake post = fail_once(Kind::window_post), other = fail_once(Kind::snap, Fault::key, "another Curio");
  pass(30s);
  for (size_t i = 0; i < sealing.size(); ++i) EXPECT_EQ(sealing[i]->is_waiting(), i < 8) << i;
  EXPECT_TRUE(post->is_waiting() && other->is_waiting());
}

TEST_F(Holding, AHeldCallIsListedAndOnlyItsOwnHostOrATrustedOneCancelsIt) {
  const Fake caller = fail_once(Kind::snap, Fault::key, "ipv4:10.0.0.5:1000");
  join_line("next");
  now += 7s;
  std::vector<JobStatus> jobs;
  retries.describe(jobs);
  line.describe(jobs);
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_EQ(jobs[0].id + ", " + jobs[0].failure->message, "a job, its cause");
  EXPECT_EQ(jobs[0].timings.total_seconds(), 7);
  EXPECT_EQ(jobs[1].label + ", " + jobs[1].failure->message, "next, its queue is full");

  EXPECT_EQ(retries.cancel("a job", {"ipv4:10.0.0.6:1000"}), Cancellation::not_allowed);
  EXPECT_TRUE(caller->is_waiting());
  EXPECT_EQ(retries.cancel("a job", {"ipv4:10.0.0.5:2000"}), Cancellation::was_not_running);
  EXPECT_EQ(caller->end(), "cancelled");
}

TEST_F(Holding, ACallerWhoHangsUpIsForgotten) {
  fail_once(Kind::snap)->hang_up();
  join_line("a")->hang_up();
  EXPECT_TRUE(pass(5s).empty());
  EXPECT_TRUE(line.advance().empty());
  EXPECT_EQ(space.reserved_bytes() + line.kept_bytes(), 0);
}

TEST_F(Holding, TheLineMovesInOrderAndANewcomerCannotOvertakeIt) {
  QueueSpace::Reservation running = space.reserve(Kind::porep, kSize);
  const Fake first = join_line("first");
  EXPECT_TRUE(line.advance().empty());
  EXPECT_TRUE(line.reserve_or_wait(submission(Kind::window_post), first));

  running.reset();
  const Fake second = join_line("second");
  for (const Fake& caller : {first, second}) {
    const std::vector<HeldCall> admitted = line.advance();
    ASSERT_EQ(admitted.size(), 1);
    EXPECT_EQ(admitted[0].caller, caller);
  }
}

TEST_F(Holding, ACallThatNeverGetsRoomIsRefusedInTheEnd) {
  const QueueSpace::Reservation running = space.reserve(Kind::porep, kSize);
  const Fake caller = join_line("a");
  now += 10min - 1s;
  line.advance();
  EXPECT_TRUE(caller->is_waiting());
  now += 1s;
  line.advance();
  EXPECT_EQ(caller->end(), "queue full");
}

TEST_F(Holding, BeyondItsMemoryTheLineCostsOneAttemptAndKeepsRoomForTheNext) {
  QueueSpace::Reservation running = space.reserve(Kind::porep, kSize);
  const std::array callers{join_line("a"), join_line("b"), join_line("returns"), join_line("stays away")};
  EXPECT_EQ(line.kept_bytes(), 2 * kSize);
  running.reset();
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(line.advance().size(), 1);
  EXPECT_TRUE(callers[2]->is_waiting());

  EXPECT_TRUE(line.advance().empty());
  EXPECT_EQ(callers[2]->end(), "queue full");
  const Fake newcomer = join_line("newcomer");
  EXPECT_TRUE(line.reserve_or_wait(submission(Kind::snap, "returns"), std::make_shared<FakeCaller>()));

  EXPECT_TRUE(line.advance().empty());
  EXPECT_EQ(callers[3]->end(), "queue full");
  EXPECT_TRUE(line.advance().empty());
  now += WaitingLine::kTimeToRetry;
  EXPECT_EQ(line.advance().at(0).caller, newcomer);
}

}  // namespace
}  // namespace filprove::service
