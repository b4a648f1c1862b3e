// The limit on uploads, on a clock that the tests set.
#include <linux/tcp.h>
#include <netinet/in.h>

#include <atomic>
#include <deque>
#include <mutex>

#include "harness.hpp"
#include "server/curio/upload_limit.hpp"

namespace filprove::server {
namespace {

using namespace std::chrono_literals;

class Uploads : public testing::Test {
 protected:
  void arrive(const std::string& names) {
    for (const char name : names) {
      limit.wait([this, name] {
        if (name != '-') begun += name;  // The caller of a dash has left.
        return name != '-';
      });
    }
  }

  void pass(Clock::duration time) {
    now += time;
    limit.begin_what_is_due();
  }

  Clock::time_point now = Clock::now();
  UploadLimit limit{2, [this] { return now; }};
  std::string begun;
};

TEST_F(Uploads, TheNewestThatStillWaitsGoesNext) {
  arrive("abcde-");
  EXPECT_EQ(begun, "ab");
  limit.finish();
  EXPECT_EQ(begun, "abe");
  limit.finish();
  EXPECT_EQ(begun, "abed");
}

TEST_F(Uploads, OnesThatNeverEndHoldEachOtherUpForASecond) {
  arrive("ab");
  pass(1h);
  arrive("cd");
  pass(999ms);
  EXPECT_EQ(begun, "ab");
  pass(1ms);
  EXPECT_EQ(begun, "abd");
  pass(1s);
  EXPECT_EQ(begun, "abdc");
}

TEST_F(Uploads, TheOldestIsPassedOverForFiveSecondsAtMost) {
  arrive("abc");
  for (int i = 0; i < 9; ++i) {
    arrive("x");
    limit.finish();
    pass(500ms);
  }
  EXPECT_EQ(begun, "abxxxxxxxxx");
  pass(500ms);
  EXPECT_EQ(begun, "abxxxxxxxxxc");
}

TEST(UploadsOverGrpc, ABurstWaitsInItsSendersMemory) {
  constexpr size_t kCalls = 12, kAtOnce = 2, kBytes = 4 * kMiB;
  std::mutex mutex;
  std::deque<CallPtr> arrived;
  const auto keep = [&](Method, const CallPtr& call) {
    const std::lock_guard lock(mutex);
    arrived.push_back(call);
  };
  AccessList access({}, [] {});
  RpcServer server(keep, access, {}, kAtOnce, [stopped = Clock::now()] { return stopped; });
  Listener listener = Listener::bind({.host = "127.0.0.1"});
  const Client client(listener.address());
  std::atomic<int> socket = -1;
  const Connections connections(only(std::move(listener)), access, Port::grpc, {10},
                                [&](int connection) { return server.serve(socket = connection); });

  pb::SubmitProofRequest large;
  large.set_vanilla_proof(std::string(kBytes, '!'));
  std::vector<Pending> burst;
  while (burst.size() < kCalls) burst.emplace_back(client, large);
  for (size_t done = 0; done < kCalls; ++done) {
    const size_t allowed = std::min(done + kAtOnce, kCalls);
    CallPtr next;
    ASSERT_TRUE(test::eventually([&] {
      const std::lock_guard lock(mutex);
      if (arrived.size() >= allowed) next = arrived[done];
      return next != nullptr;
    }));
    tcp_info info{};
    socklen_t size = sizeof info;
    ASSERT_EQ(::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size), 0);
    EXPECT_GT(info.tcpi_bytes_received, allowed * kBytes);
    EXPECT_LT(info.tcpi_bytes_received, (allowed + 1) * kBytes);

    pb::ProveRequest request;
    ASSERT_TRUE(next->read(request));
    next->reply(pb::ProveResponse());
  }
  for (const Pending& call : burst) EXPECT_EQ(call.status().code, Code::ok);
}

}  // namespace
}  // namespace filprove::server
