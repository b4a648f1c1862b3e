// Our GOAWAY falls between gRPC's frames, however full the socket is.
#include <fcntl.h>
#include <grpc/event_engine/slice_buffer.h>
#include <grpc/grpc.h>
#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <future>

#include "server/connections.hpp"
#include "server/curio/client.hpp"
#include "server/curio/endpoint.hpp"
#include "server/curio/wire.hpp"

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

// By the length in the first three bytes of each frame. A header block must be closed too.
bool is_whole_frames(ByteView bytes) {
  size_t at = 0;
  bool is_in_headers = false;
  for (; at + 9 <= bytes.size(); at += 9 + (bytes[at] << 16 | bytes[at + 1] << 8 | bytes[at + 2])) {
    const uint8_t type = bytes[at + 3], flags = bytes[at + 4];
    is_in_headers = (type == headers || type == continuation) && (flags & kEndHeaders) == 0;
  }
  return at == bytes.size() && !is_in_headers;
}

// It looks at each write on its way to our endpoint.
class WatchedEndpoint final : public io::EventEngine::Endpoint {
 public:
  using Done = absl::AnyInvocable<void(absl::Status)>;

  WatchedEndpoint(File socket, std::atomic<size_t>& written)
      : ours_(PlainEndpoint(std::move(socket)).for_grpc), written_(written) {}

  bool Write(Done done, io::SliceBuffer* buffer, WriteArgs hints) override {
    std::string bytes;
    for (size_t i = 0; i < buffer->Count(); ++i) bytes += (*buffer)[i].as_string_view();
    EXPECT_TRUE(is_whole_frames(as_bytes(bytes)));
    written_ += bytes.size();
    return ours_->Write(std::move(done), buffer, std::move(hints));
  }

  bool Read(Done done, io::SliceBuffer* buffer, ReadArgs hints) override {
    return ours_->Read(std::move(done), buffer, hints);
  }
  const io::EventEngine::ResolvedAddress& GetPeerAddress() const override { return ours_->GetPeerAddress(); }
  const io::EventEngine::ResolvedAddress& GetLocalAddress() const override { return ours_->GetLocalAddress(); }
  std::shared_ptr<TelemetryInfo> GetTelemetryInfo() const override { return nullptr; }

 private:
  const std::unique_ptr<io::EventEngine::Endpoint> ours_;
  std::atomic<size_t>& written_;
};

// Its answer is far larger than a frame, a socket's buffer, and the window that a client begins with.
class LargeAnswers final : public grpc::CallbackGenericService {
  struct Reactor final : grpc::ServerGenericBidiReactor {
    Reactor() {
      pb::GetMetricsResponse message;
      message.set_prometheus_text(std::string(9 * kMiB, 'x'));
      const grpc::Slice bytes(message.SerializeAsString());
      answer = grpc::ByteBuffer(&bytes, 1);
      StartWriteAndFinish(&answer, {}, grpc::Status::OK);
    }
    void OnDone() override { delete this; }

    grpc::ByteBuffer answer;
  };

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* /*context*/) override {
    return new Reactor;
  }
};

TEST(GoAway, HasRoomAfterEachOfGrpcsWrites) {
  std::atomic<size_t> written = 0;
  LargeAnswers service;
  std::unique_ptr<grpc::experimental::PassiveListener> passive;
  grpc::ServerBuilder builder;
  builder.experimental().AddPassiveListener(grpc::InsecureServerCredentials(), passive);
  const std::unique_ptr<grpc::Server> server = builder.RegisterCallbackGenericService(&service).BuildAndStart();

  AccessList access({}, [] {});
  Listener listener = Listener::bind({.host = "127.0.0.1"});
  const Client client(listener.address());
  const Connections connections(only(std::move(listener)), access, Port::grpc, {10}, [&](int socket) {
    auto endpoint = std::make_unique<WatchedEndpoint>(File(socket, "a connection"), written);
    EXPECT_TRUE(passive->AcceptConnectedEndpoint(std::move(endpoint)).ok());
    return nullptr;
  });
  const auto call = [&] { client.call<pb::GetMetricsResponse>("GetMetrics", pb::GetMetricsRequest()); };
  const std::future<void> beside = std::async(std::launch::async, call);
  call();
  beside.wait();
  EXPECT_GT(written, 18 * kMiB);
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

TEST_F(Endpoint, AGoAwayFollowsTheServersFirstFrame) {
  ours->send_go_away();
  const std::string first = frame(settings, 0, "123456");
  EXPECT_TRUE(write(first).get().ok());
  EXPECT_EQ(receive(first.size() + kGoAway.size()), first + kGoAway);
}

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
