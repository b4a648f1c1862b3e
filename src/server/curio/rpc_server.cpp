#include "server/curio/rpc_server.hpp"

#include <absl/strings/str_replace.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/alarm.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <proving.grpc.pb.h>
#include <unistd.h>

#include <list>
#include <mutex>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "server/curio/endpoint.hpp"
#include "server/curio/field_count.hpp"
#include "server/curio/grpc_log.hpp"
#include "server/turnstile.hpp"

namespace filprove::server {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToFlush = 1s;

// A peer whose host has died never closes its connection. Pings find it, so that its jobs stop.
constexpr int kServerPingMilliseconds = 60'000;

// What a call may send before it is read: a whole WinningPoSt. gRPC's own choice would grow to many megabytes.
constexpr int kUnreadBytes = 256 * 1024;

// The TCP ports from which calls are under way.
class Callers {
 public:
  std::shared_ptr<void> add(uint16_t port) {
    const std::lock_guard lock(mutex_);
    return {nullptr, [this, place = ports_.insert(port)](void*) {
              const std::lock_guard own(mutex_);
              ports_.erase(place);
            }};
  }

  bool has(uint16_t port) const {
    const std::lock_guard lock(mutex_);
    return ports_.contains(port);
  }

 private:
  mutable std::mutex mutex_;
  std::multiset<uint16_t> ports_;
};

// What outlasts a change of TLS.
struct Shared {
  const RpcServer::Handler handler;
  const AccessList& access;
  Callers callers;
  Turnstile uploads;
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

// It keeps itself alive from begin() until gRPC is done with it.
class RawCall : public Call {
 public:
  static void begin(const std::shared_ptr<RawCall>& call, const grpc::CallbackServerContext& context, Shared& shared) {
    const std::shared_ptr<const grpc::AuthContext> credentials = context.auth_context();
    call->self_ = call;
    call->access_ = &shared.access;
    call->peer_ = context.peer();
    call->has_certificate_ = credentials && !credentials->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty();
    call->presence_ = shared.callers.add(address_in(call->peer_).port);
  }

  const std::string& peer() const override { return peer_; }
  bool is_local_or_listed() const override {
    return has_certificate_ || access_->is_local_or_listed(address_in(peer_));
  }
  size_t size() const override { return size_; }

  bool is_open() const override {
    const std::lock_guard lock(mutex_);
    return state_ == State::open;
  }

  bool read(Message& request) override {
    const Turnstile::Place place = std::move(place_);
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
    finish_with(grpc::ByteBuffer(&bytes, 1));
  }

  void refuse(Code code, const std::string& reason) override {
    if (end(State::answered).first) finish({grpc::StatusCode(code), reason});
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

 protected:
  enum class State { open, answered, hung_up };

  virtual void finish(const grpc::Status& status) = 0;
  virtual void finish_with(const grpc::ByteBuffer& response) = 0;

  // Whether that was the first end.
  bool hang_up() {
    const auto [first, action] = end(State::hung_up);
    if (action) action();
    return first;
  }

  void let_go() {
    presence_.reset();
    const auto last = std::move(self_);
  }

  std::shared_ptr<RawCall> self_;
  size_t size_ = 0;
  grpc::ByteBuffer request_;
  Turnstile::Place place_;

 private:
  // Whether this was the first end, and the action for a hang-up, which is to be destroyed outside the lock.
  std::pair<bool, std::function<void()>> end(State how) {
    const std::lock_guard lock(mutex_);
    if (state_ != State::open) return {false, nullptr};
    state_ = how;
    return {true, std::exchange(on_hang_up_, nullptr)};
  }

  const AccessList* access_ = nullptr;
  std::string peer_;
  bool has_certificate_ = false;  // which TLS has verified, since it takes no other
  std::shared_ptr<void> presence_;
  std::unique_ptr<grpc::Alarm> alarm_;

  mutable std::mutex mutex_;
  State state_ = State::open;
  std::function<void()> on_hang_up_;
};

// One whose request gRPC has read. It takes those bytes, which gRPC would keep until the answer.
class UnaryCall final : public RawCall, public grpc::ServerUnaryReactor {
 public:
  UnaryCall(grpc::ByteBuffer& request, grpc::ByteBuffer* response) : response_(response) {
    size_ = request.Length();
    request_.Swap(&request);
  }

 private:
  void finish(const grpc::Status& status) override { Finish(status); }
  void finish_with(const grpc::ByteBuffer& response) override {
    *response_ = response;
    Finish(grpc::Status::OK);
  }

  void OnCancel() override {
    if (hang_up()) Finish(grpc::Status::CANCELLED);
  }
  void OnDone() override { let_go(); }

  grpc::ByteBuffer* response_;
};

// A unary call, served as a stream of one message each way, so that we choose when its request is read.
class UploadCall final : public RawCall, public grpc::ServerGenericBidiReactor {
 public:
  UploadCall(Method method, const RpcServer::Handler& handler) : method_(method), handler_(handler) {}

  void upload(Turnstile::Place place) {
    if (has_had_its_turn_.exchange(true)) return;
    place_ = std::move(place);
    StartRead(&request_);
  }

 private:
  void finish(const grpc::Status& status) override { Finish(status); }
  void finish_with(const grpc::ByteBuffer& response) override {
    response_ = response;
    StartWriteAndFinish(&response_, {}, grpc::Status::OK);
  }

  void OnReadDone(bool has_arrived) override {
    if (!has_arrived) place_.reset();
    size_ = request_.Length();
    const CallPtr call = self_;
    if (is_uploaded_or_cancelled_.exchange(true)) return OnCancel();
    has_arrived ? handler_(method_, call) : refuse(Code::internal, "the call has no request");
  }

  // No read may begin after Finish(). So if one may be about to, its end finishes the call.
  void OnCancel() override {
    const bool is_uploading = has_had_its_turn_.exchange(true) && !is_uploaded_or_cancelled_.exchange(true);
    if (!is_uploading && hang_up()) Finish(grpc::Status::CANCELLED);
  }
  void OnDone() override { let_go(); }

  const Method method_;
  const RpcServer::Handler& handler_;
  std::atomic<bool> has_had_its_turn_ = false, is_uploaded_or_cancelled_ = false;
  grpc::ByteBuffer response_;
};

class UploadService final : public grpc::CallbackGenericService {
 public:
  explicit UploadService(Shared& shared) : shared_(shared) {}

 private:
  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override {
    const auto is = [&](const char* name) { return context->method() == "/" + std::string(kServiceName) + name; };
    if (!is("/Prove") && !is("/SubmitProof")) return CallbackGenericService::CreateReactor(context);
    const auto call =
        std::make_shared<UploadCall>(is("/Prove") ? Method::prove : Method::submit_proof, shared_.handler);
    RawCall::begin(call, *context, shared_);
    shared_.uploads.wait([waiting = std::weak_ptr(call)](Turnstile::Place place) {
      if (const auto still_there = waiting.lock()) still_there->upload(std::move(place));
    });
    return call.get();
  }

  Shared& shared_;
};

using Generated = cuzk::v1::ProvingEngine;
using RawMethods = Generated::WithGenericMethod_SubmitProof<
    Generated::WithRawCallbackMethod_AwaitProof<Generated::WithGenericMethod_Prove<
        Generated::WithRawCallbackMethod_CancelProof<Generated::WithRawCallbackMethod_GetStatus<
            Generated::WithRawCallbackMethod_GetMetrics<Generated::WithRawCallbackMethod_PreloadSRS<
                Generated::WithRawCallbackMethod_EvictSRS<Generated::Service>>>>>>>>;

// A raw method's request stays in the buffers that it arrived in, so the handler decides which thread pays for parsing
// it.
class RawService final : public RawMethods {
 public:
  explicit RawService(Shared& shared) : shared_(shared) {}

 private:
  using Reactor = grpc::ServerUnaryReactor*;
  using Context = grpc::CallbackServerContext*;
  using In = const grpc::ByteBuffer*;
  using Out = grpc::ByteBuffer*;

  Reactor AwaitProof(Context c, In in, Out out) override { return begin(Method::await_proof, c, in, out); }
  Reactor CancelProof(Context c, In in, Out out) override { return begin(Method::cancel_proof, c, in, out); }
  Reactor GetStatus(Context c, In in, Out out) override { return begin(Method::get_status, c, in, out); }
  Reactor GetMetrics(Context c, In in, Out out) override { return begin(Method::get_metrics, c, in, out); }
  Reactor PreloadSRS(Context c, In in, Out out) override { return begin(Method::preload_srs, c, in, out); }
  Reactor EvictSRS(Context c, In in, Out out) override { return begin(Method::evict_srs, c, in, out); }

  Reactor begin(Method method, Context context, In request, Out response) {
    const auto call = std::make_shared<UnaryCall>(const_cast<grpc::ByteBuffer&>(*request), response);
    RawCall::begin(call, *context, shared_);
    shared_.handler(method, call);
    return call.get();
  }

  Shared& shared_;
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
  GrpcServer(Shared& shared, const std::optional<Tls>& its_tls) : tls(its_tls), service(shared), uploads(shared) {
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
    builder.RegisterService(&service);
    builder.RegisterCallbackGenericService(&uploads);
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
  RawService service;
  UploadService uploads;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<grpc::experimental::PassiveListener> plain, encrypted;
};

}  // namespace

struct RpcServer::Parts {
  Parts(const Handler& handler, const AccessList& access, size_t uploads, std::chrono::milliseconds patience)
      : shared{handler, access, {}, {uploads, patience}} {}

  Shared shared;
  std::mutex mutex;
  std::list<GrpcServer> servers;  // the last takes new connections
  bool can_prove = false;
};

RpcServer::RpcServer(const Handler& handler, const AccessList& access, const std::optional<Tls>& tls, size_t uploads,
                     std::chrono::milliseconds patience)
    : parts_(std::make_unique<Parts>(handler, access, uploads, patience)) {
  adopt_grpc_log();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  use(tls);
}

RpcServer::~RpcServer() = default;

void RpcServer::use(const std::optional<Tls>& tls) {
  const std::lock_guard lock(parts_->mutex);
  if (!parts_->servers.empty() && parts_->servers.back().tls == tls) return;
  parts_->servers.emplace_back(parts_->shared, tls).report_health(parts_->can_prove);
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

bool RpcServer::has_call_from(uint16_t port) const { return parts_->shared.callers.has(port); }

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
