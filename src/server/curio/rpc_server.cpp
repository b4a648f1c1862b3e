#include "server/curio/rpc_server.hpp"

#include <grpcpp/alarm.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <proving.grpc.pb.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "server/curio/endpoint.hpp"
#include "server/curio/grpc_log.hpp"

namespace filprove::server {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToFlush = 1s;

// A peer whose host has died never closes its connection. Pings find it, so that its jobs stop.
constexpr int kPingMilliseconds = 60'000;

class UnaryCall final : public Call, public grpc::ServerUnaryReactor {
 public:
  // The call keeps itself alive until gRPC is done with it.
  static std::shared_ptr<UnaryCall> begin(std::string peer, grpc::ByteBuffer& request, grpc::ByteBuffer* response) {
    auto call = std::make_shared<UnaryCall>();
    call->self_ = call;
    call->peer_ = std::move(peer);
    call->size_ = request.Length();
    call->request_.Swap(&request);
    call->response_ = response;
    return call;
  }

  const std::string& peer() const override { return peer_; }
  size_t size() const override { return size_; }

  bool is_open() const override {
    const std::lock_guard lock(mutex_);
    return state_ == State::open;
  }

  bool read(Message& request) override {
    grpc::ByteBuffer bytes;
    bytes.Swap(&request_);
    grpc::ProtoBufferReader reader(&bytes);
    return reader.status().ok() && request.ParseFromZeroCopyStream(&reader);
  }

  void reply(const Message& response) override {
    if (!end(State::answered).first) return;
    const grpc::Slice bytes(response.SerializeAsString());
    *response_ = grpc::ByteBuffer(&bytes, 1);
    Finish(grpc::Status::OK);
  }

  void refuse(Code code, const std::string& reason) override {
    if (end(State::answered).first) Finish({grpc::StatusCode(code), reason});
  }

  void on_hang_up(std::function<void()> action) override {
    std::unique_lock lock(mutex_);
    if (state_ == State::open) {
      on_hang_up_ = std::move(action);
    } else if (state_ == State::hung_up) {
      lock.unlock();
      action();
    }
  }

  void after(std::chrono::milliseconds delay, std::function<void()> action) override {
    alarm_ = std::make_unique<grpc::Alarm>();
    alarm_->Set(std::chrono::system_clock::now() + delay, [action = std::move(action)](bool rang) {
      if (rang) action();
    });
  }

 private:
  enum class State { open, answered, hung_up };

  // Whether this was the first end, and the action for a hang-up, which is to be destroyed outside the lock.
  std::pair<bool, std::function<void()>> end(State how) {
    const std::lock_guard lock(mutex_);
    if (state_ != State::open) return {false, nullptr};
    state_ = how;
    return {true, std::exchange(on_hang_up_, nullptr)};
  }

  void OnCancel() override {
    const auto [first, action] = end(State::hung_up);
    if (action) action();
    if (first) Finish(grpc::Status::CANCELLED);
  }

  void OnDone() override { const auto last = std::move(self_); }

  std::shared_ptr<UnaryCall> self_;
  std::string peer_;
  size_t size_ = 0;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer* response_ = nullptr;
  std::unique_ptr<grpc::Alarm> alarm_;

  mutable std::mutex mutex_;
  State state_ = State::open;
  std::function<void()> on_hang_up_;
};

using Generated = cuzk::v1::ProvingEngine;
using RawMethods = Generated::WithRawCallbackMethod_SubmitProof<
    Generated::WithRawCallbackMethod_AwaitProof<Generated::WithRawCallbackMethod_Prove<
        Generated::WithRawCallbackMethod_CancelProof<Generated::WithRawCallbackMethod_GetStatus<
            Generated::WithRawCallbackMethod_GetMetrics<Generated::WithRawCallbackMethod_PreloadSRS<
                Generated::WithRawCallbackMethod_EvictSRS<Generated::Service>>>>>>>>;

// A raw method's request stays in the buffers that it arrived in, so the handler decides which thread pays for parsing
// it.
class RawService final : public RawMethods {
 public:
  explicit RawService(RpcServer::Handler handler) : handler_(std::move(handler)) {}

 private:
  using Reactor = grpc::ServerUnaryReactor*;
  using Context = grpc::CallbackServerContext*;
  using In = const grpc::ByteBuffer*;
  using Out = grpc::ByteBuffer*;

  Reactor SubmitProof(Context c, In in, Out out) override { return begin(Method::submit_proof, c, in, out); }
  Reactor AwaitProof(Context c, In in, Out out) override { return begin(Method::await_proof, c, in, out); }
  Reactor Prove(Context c, In in, Out out) override { return begin(Method::prove, c, in, out); }
  Reactor CancelProof(Context c, In in, Out out) override { return begin(Method::cancel_proof, c, in, out); }
  Reactor GetStatus(Context c, In in, Out out) override { return begin(Method::get_status, c, in, out); }
  Reactor GetMetrics(Context c, In in, Out out) override { return begin(Method::get_metrics, c, in, out); }
  Reactor PreloadSRS(Context c, In in, Out out) override { return begin(Method::preload_srs, c, in, out); }
  Reactor EvictSRS(Context c, In in, Out out) override { return begin(Method::evict_srs, c, in, out); }

  // The call takes the request's bytes. gRPC would keep them until the answer, beside their parsed copy.
  Reactor begin(Method method, Context context, In request, Out response) {
    const auto call = UnaryCall::begin(context->peer(), const_cast<grpc::ByteBuffer&>(*request), response);
    handler_(method, call);
    return call.get();
  }

  const RpcServer::Handler handler_;
};

std::shared_ptr<grpc::ServerCredentials> credentials(const Tls& tls) {
  grpc::SslServerCredentialsOptions options(tls.authority.empty()
                                                ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                                : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls.authority;
  options.pem_key_cert_pairs.push_back({tls.key, tls.certificate});
  return grpc::SslServerCredentials(options);
}

bool is_accepted(const absl::Status& status) {
  if (!status.ok()) log::warn("gRPC refused a connection: {}", std::string(status.message()));
  return status.ok();
}

}  // namespace

struct RpcServer::Parts {
  explicit Parts(const Handler& handler) : service(handler) {}

  RawService service;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<grpc::experimental::PassiveListener> plain, encrypted;
};

RpcServer::RpcServer(const Handler& handler, const std::optional<Tls>& tls) : parts_(std::make_unique<Parts>(handler)) {
  adopt_grpc_log();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  grpc::ServerBuilder builder;
  builder.experimental().AddPassiveListener(grpc::InsecureServerCredentials(), parts_->plain);
  if (tls) builder.experimental().AddPassiveListener(credentials(*tls), parts_->encrypted);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);  // a client that pings often keeps its calls
  builder.RegisterService(&parts_->service);
  parts_->server = builder.BuildAndStart();
  if (!parts_->server) fail(Fault::system, "gRPC did not start");
  parts_->server->GetHealthCheckService()->SetServingStatus(std::string(kServiceName), true);
}

RpcServer::~RpcServer() { parts_->server->Shutdown(std::chrono::system_clock::now() + kTimeToFlush); }

Connections::AskToLeave RpcServer::serve(int connection) {
  if (parts_->encrypted && !Address::of(connection).is_unix()) {
    if (!is_accepted(parts_->encrypted->AcceptConnectedFd(connection))) ::close(connection);
    return nullptr;
  }
  try {
    PlainEndpoint endpoint(File(connection, "a connection"));
    return is_accepted(parts_->plain->AcceptConnectedEndpoint(std::move(endpoint.for_grpc))) ? endpoint.send_go_away
                                                                                             : nullptr;
  } catch (const std::exception& error) {
    log::warn("dropped a connection: {}", error.what());
    return nullptr;
  }
}

void RpcServer::report_not_serving() { parts_->server->GetHealthCheckService()->Shutdown(); }

}  // namespace filprove::server
