// Our GOAWAY falls between gRPC's frames, however they are cut and however full the socket is.
#include <fcntl.h>
#include <grpc/event_engine/slice_buffer.h>
#include <grpc/grpc.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <future>
#include <random>
#include <set>

#include "server/curio/endpoint.hpp"
#include "server/curio/frames.hpp"

namespace filprove::server {
namespace {

namespace io = grpc_event_engine::experimental;

enum Type : char { data = 0, headers = 1, settings = 4, go_away = 7, continuation = 9 };
constexpr char kEndHeaders = 4;

std::string frame(Type type, char flags, const std::string& payload) {
  const size_t size = payload.size();
  return std::string{char(size >> 16), char(size >> 8), char(size), type, flags, 0, 0, 0, 0} + payload;
}

const std::string kGoAway = frame(go_away, 0, {"\x7f\xff\xff\xff\0\0\0\0", 8});

TEST(GoAway, StandsAfterTheLastWholeFrameAndOutsideAHeaderBlock) {
  const std::string lookalike = frame(data, 0, "x");
  const std::array units{
      frame(settings, 0, "123456"),
      frame(headers, 0, lookalike) + frame(continuation, 0, "") + frame(continuation, kEndHeaders, "a"),
      frame(data, 0, std::string(300, '\0') + lookalike),
      frame(data, 1, ""),
      frame(headers, kEndHeaders | 1, "trailers"),
  };
  std::string stream;
  std::set<size_t> gaps;
  for (const std::string& unit : units) gaps.insert((stream += unit).size());

  std::mt19937 random(1);
  for (size_t asked_at = 0; asked_at <= stream.size(); ++asked_at) {
    OutgoingFrames frames;
    std::string sent;
    const auto feed = [&](std::string_view bytes) {
      for (size_t at = 0, piece = 0; at < bytes.size(); at += piece) {
        piece = 1 + random() % 12;
        sent += frames.add(bytes.substr(at, piece));
      }
    };
    feed(stream.substr(0, asked_at));
    sent += frames.add_go_away();
    feed(stream.substr(asked_at));

    const size_t gap = asked_at < *gaps.begin() ? *gaps.begin() : *std::prev(gaps.upper_bound(asked_at));
    ASSERT_EQ(sent, std::string(stream).insert(gap, kGoAway)) << asked_at;
  }
}

class Endpoint : public testing::Test {
 protected:
  Endpoint() {
    grpc_init();
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
    ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
    ours.emplace(File(ends[0], "our end"));
    client.emplace(ends[1], "the client's end");
  }
  ~Endpoint() override {
    ours.reset();
    grpc_shutdown();
  }

  std::future<absl::Status> write(const std::string& bytes) {
    io::SliceBuffer buffer;
    buffer.Append(io::Slice::FromCopiedBuffer(bytes));
    const auto end = std::make_shared<std::promise<absl::Status>>();
    if (ours->for_grpc->Write([end](const absl::Status& how) { end->set_value(how); }, &buffer, {})) end->set_value({});
    return end->get_future();
  }

  std::future<absl::Status> read() {
    const auto end = std::make_shared<std::promise<absl::Status>>();
    if (ours->for_grpc->Read([end](const absl::Status& how) { end->set_value(how); }, &incoming, {}))
      end->set_value({});
    return end->get_future();
  }

  std::string receive(size_t size) const {
    std::string bytes(size, '\0');
    EXPECT_EQ(::recv(client->descriptor(), bytes.data(), size, MSG_WAITALL), size);
    return bytes;
  }

  const std::string large = frame(data, 0, std::string(8 << 20, 'x'));  // more than a socket holds
  io::SliceBuffer incoming;
  std::optional<PlainEndpoint> ours;
  std::optional<File> client;
};

TEST_F(Endpoint, AGoAwayWaitsForAPartlyWrittenFrameAndPrecedesTheNext) {
  std::future<absl::Status> first = write(large);
  ours->send_go_away();
  EXPECT_EQ(first.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  EXPECT_TRUE(receive(large.size()) == large);
  EXPECT_TRUE(first.get().ok());

  const std::string refusal = frame(headers, kEndHeaders, "unavailable");
  EXPECT_TRUE(write(refusal).get().ok());
  EXPECT_EQ(receive(kGoAway.size() + refusal.size()), kGoAway + refusal);
}

TEST_F(Endpoint, WhatAClientSentBeforeItLeftIsReadAndThenBothWaysFail) {
  std::future<absl::Status> writing = write(large);
  ASSERT_EQ(::send(client->descriptor(), "last", 4, 0), 4);
  client.reset();
  ASSERT_TRUE(read().get().ok());
  EXPECT_EQ(incoming.TakeFirst().as_string_view(), "last");
  EXPECT_FALSE(read().get().ok());
  EXPECT_FALSE(writing.get().ok());
}

TEST_F(Endpoint, ItsEndFailsTheReadAndTheWriteUnderWay) {
  std::future<absl::Status> reading = read(), writing = write(large);
  ours->for_grpc.reset();
  EXPECT_FALSE(reading.get().ok());
  EXPECT_FALSE(writing.get().ok());
  ours->send_go_away();
}

}  // namespace
}  // namespace filprove::server
