#include "server/curio/rpc_server.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/alarm.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <proving.grpc.pb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "server/curio/endpoint.hpp"
#include "server/curio/field_count.hpp"
#include "server/curio/grpc_log.hpp"
#include "service/ticker.hpp"

namespace filprove::server {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToFlush = 1s;

// A peer whose host has died never closes its connection. Pings find it, so that its jobs stop.
constexpr int kServerPingMilliseconds = 60'000;

// What a call may send before it is read: a whole WinningPoSt. gRPC's own choice would grow to many megabytes.
constexpr int kUnreadBytes = 256 * 1024;

// In the order of Method.
constexpr std::array<std::string_view, 8> kMethodNames{"SubmitProof", "AwaitProof", "Prove",      "CancelProof",
                                                       "GetStatus",   "GetMetrics", "PreloadSRS", "EvictSRS"};

// What all calls use, whatever TLS they came by.
struct CallContext {
  const RpcServer::Handler handler;
  const AccessList& access;
  const std::shared_ptr<UploadLimit> uploads;
  BusyPorts busy_ports;
};

// gRPC writes "unix:PATH", "ipv4:HOST:PORT" or "ipv6:%5BHOST%5D:PORT". Anything else gives no host.
Address address_in(std::string_view peer) {
  if (peer.starts_with("unix")) return {.path = std::string(peer)};
  try {
    return Address::parse(
        absl::StrReplaceAll(peer, {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", "["}, {"%5D", "]"}, {"%25", "%"}}));
  } catch (const Error&) {
    return {};
  }
}

// A unary call, served as a stream of one message each way. So we choose when its request is read, and the handler
// chooses which thread pays for parsing it. It keeps itself alive until gRPC is done with it.
class StreamedCall final : public Call, public grpc::ServerGenericBidiReactor {
 public:
  StreamedCall(Method method, const grpc::CallbackServerContext& grpc, CallContext& context)
      : method_(method), context_(context), access_(context.access), peer_(grpc.peer()), address_(address_in(peer_)) {
    const std::shared_ptr<const grpc::AuthContext> tls = grpc.auth_context();
    has_certificate_ = tls && !tls->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty();
  }
  ~StreamedCall() override { end_upload(); }

  void start(const std::shared_ptr<StreamedCall>& self) {
    self_ = self;
    context_.busy_ports.add(address_.port);
    if (method_ != Method::prove && method_ != Method::submit_proof) {
      begin_upload(nullptr);
      return;
    }
    context_.uploads->wait([waiting = std::weak_ptr(self), limit = std::weak_ptr(context_.uploads)] {
      const auto call = waiting.lock();
      return call && call->begin_upload(limit.lock());
    });
  }

  const std::string& peer() const override { return peer_; }
  bool is_local_or_listed() const override { return has_certificate_ || access_.is_local_or_listed(address_); }
  size_t size() const override { return size_; }

  bool is_open() const override {
    const std::lock_guard lock(mutex_);
    return state_ == State::open;
  }

  bool read(Message& request) override {
    const absl::Cleanup lets_the_next_in = [this] { end_upload(); };
    grpc::ByteBuffer bytes;
    bytes.Swap(&request_);
    if (grpc::ProtoBufferReader first(&bytes);
        !first.status().ok() || !has_few_fields(first, *request.GetDescriptor())) {
      return false;
    }
    grpc::ProtoBufferReader reader(&bytes);
    return request.ParseFromZeroCopyStream(&reader);
  }

  void reply(const Message& response) override {
    if (!end(State::answered).first) return;
    const grpc::Slice bytes(response.SerializeAsString());
    response_ = grpc::ByteBuffer(&bytes, 1);
    StartWriteAndFinish(&response_, {}, grpc::Status::OK);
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

  // False if the call has been cancelled.
  bool begin_upload(std::shared_ptr<UploadLimit> limit) {
    if (has_had_its_turn_.exchange(true)) return false;
    counted_in_ = std::move(limit);
    StartRead(&request_);
    return true;
  }

  void end_upload() {
    if (const auto limit = std::exchange(counted_in_, nullptr)) limit->finish();
  }

  void OnReadDone(bool has_arrived) override {
    if (!has_arrived) end_upload();
    size_ = request_.Length();
    const CallPtr call = self_;
    if (is_uploaded_or_cancelled_.exchange(true)) return OnCancel();
    has_arrived ? context_.handler(method_, call) : refuse(Code::internal, "the call has no request");
  }

  // No read may begin after Finish(). So if one may be about to, its end finishes the call.
  void OnCancel() override {
    if (has_had_its_turn_.exchange(true) && !is_uploaded_or_cancelled_.exchange(true)) return;
    const auto [is_first, action] = end(State::hung_up);
    if (action) action();
    if (is_first) Finish(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    context_.busy_ports.remove(address_.port);
    const auto last = std::move(self_);
  }

  // Whether this was the first end, and the action for a hang-up, which is to be destroyed outside the lock.
  std::pair<bool, std::function<void()>> end(State how) {
    const std::lock_guard lock(mutex_);
    if (state_ != State::open) return {false, nullptr};
    state_ = how;
    return {true, std::exchange(on_hang_up_, nullptr)};
  }

  const Method method_;
  CallContext& context_;  // until gRPC is done
  const AccessList& access_;
  const std::string peer_;
  const Address address_;
  bool has_certificate_;  // which TLS has verified, since it takes no other
  std::shared_ptr<StreamedCall> self_;

  std::atomic<bool> has_had_its_turn_ = false, is_uploaded_or_cancelled_ = false;
  std::shared_ptr<UploadLimit> counted_in_;
  grpc::ByteBuffer request_, response_;
  size_t size_ = 0;
  std::unique_ptr<grpc::Alarm> alarm_;

  mutable std::mutex mutex_;
  State state_ = State::open;
  std::function<void()> on_hang_up_;
};

class StreamedService final : public grpc::CallbackGenericService {
 public:
  explicit StreamedService(CallContext& context) : context_(context) {}

 private:
  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* grpc) override {
    const auto* const name = std::ranges::find_if(kMethodNames, [&](std::string_view each) {
      return grpc->method() == fmt::format("/{}/{}", kServiceName, each);
    });
    if (name == kMethodNames.end()) return CallbackGenericService::CreateReactor(grpc);
    const auto call = std::make_shared<StreamedCall>(Method(name - kMethodNames.begin()), *grpc, context_);
    call->start(call);
    return call.get();
  }

  CallContext& context_;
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

// gRPC fixes a server's credentials when it is built. So new TLS files make a new one, and the old one keeps its
// clients.
struct GrpcServer {
  GrpcServer(CallContext& context, const std::optional<Tls>& its_tls) : tls(its_tls), streamed(context) {
    grpc::ServerBuilder builder;
    builder.experimental().AddPassiveListener(grpc::InsecureServerCredentials(), plain);
    if (tls) builder.experimental().AddPassiveListener(credentials(*tls), encrypted);
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kServerPingMilliseconds);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kServerPingMilliseconds);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);  // a client that pings often keeps its calls
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kUnreadBytes);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kUnreadBytes);
    builder.RegisterService("nobody.invalid", &listed);  // Reflection lists it, and no call is for that host.
    builder.RegisterCallbackGenericService(&streamed);
    server = builder.BuildAndStart();
    if (!server) fail(Fault::system, "gRPC did not start");
  }
  ~GrpcServer() { server->Shutdown(std::chrono::system_clock::now() + kTimeToFlush); }

  void report_health(bool can_prove) const {
    for (const std::string_view name : {std::string_view(), kServiceName}) {
      server->GetHealthCheckService()->SetServingStatus(std::string(name), can_prove);
    }
  }

  const std::optional<Tls> tls;
  cuzk::v1::ProvingEngine::Service listed;
  StreamedService streamed;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<grpc::experimental::PassiveListener> plain, encrypted;
};

}  // namespace

struct RpcServer::Parts {
  CallContext context;
  service::Ticker ticker{100ms, [this] { context.uploads->begin_what_is_due(); }};
  std::mutex mutex;
  std::list<GrpcServer> servers;  // the last takes new connections
  bool can_prove = false;
};

RpcServer::RpcServer(const Handler& handler, const AccessList& access, const std::optional<Tls>& tls, size_t uploads,
                     const UploadLimit::Now& now)
    : parts_(new Parts{{handler, access, std::make_shared<UploadLimit>(uploads, now)}}) {
  adopt_grpc_log();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  use(tls);
}

RpcServer::~RpcServer() = default;

void RpcServer::use(const std::optional<Tls>& tls) {
  const std::lock_guard lock(parts_->mutex);
  if (!parts_->servers.empty() && parts_->servers.back().tls == tls) return;
  parts_->servers.emplace_back(parts_->context, tls).report_health(parts_->can_prove);
}

Connections::AskToLeave RpcServer::serve(int connection) {
  const std::lock_guard lock(parts_->mutex);
  const GrpcServer& server = parts_->servers.back();
  if (server.encrypted && !Address::of(connection).is_unix()) {
    if (!is_accepted(server.encrypted->AcceptConnectedFd(connection))) ::close(connection);
    return nullptr;
  }
  try {
    PlainEndpoint endpoint(File(connection, "a connection"));
    return is_accepted(server.plain->AcceptConnectedEndpoint(std::move(endpoint.for_grpc))) ? endpoint.send_go_away
                                                                                            : nullptr;
  } catch (const std::exception& error) {
    log::warn("dropped a connection: {}", error.what());
    return nullptr;
  }
}

bool RpcServer::has_call_from(uint16_t port) const { return parts_->context.busy_ports.has(port); }

void RpcServer::report_health(bool can_prove) {
  const std::lock_guard lock(parts_->mutex);
  parts_->can_prove = can_prove;
  for (const GrpcServer& server : parts_->servers) server.report_health(can_prove);
}

void RpcServer::report_not_serving() {
  const std::lock_guard lock(parts_->mutex);
  for (const GrpcServer& server : parts_->servers) server.server->GetHealthCheckService()->Shutdown();
}

}  // namespace filprove::server
