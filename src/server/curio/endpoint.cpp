#include "server/curio/endpoint.hpp"

#include <grpc/event_engine/slice_buffer.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "base/error.hpp"

namespace filprove::server {
namespace {

namespace io = grpc_event_engine::experimental;
using io::EventEngine;
using Done = absl::AnyInvocable<void(absl::Status)>;

// Every stream so far will be served, but open no more (RFC 9113, section 6.8).
constexpr std::array<uint8_t, 17> kGoAway{
    0,    0,    8,    7,    0,  // eight bytes of type GOAWAY, no flags
    0,    0,    0,    0,        // on stream 0
    0x7f, 0xff, 0xff, 0xff,     // last stream: the highest there can be
    0,    0,    0,    0,        // NO_ERROR
};

absl::Status last_error() { return absl::UnavailableError(std::generic_category().message(errno)); }

// A thread that waits for one kind of event on many sockets. Like gRPC's own threads, it lasts as long as the process.
class Poller {
 public:
  static Poller& readable() {
    static auto* const poller = new Poller(EPOLLIN);
    return *poller;
  }
  static Poller& writable() {
    static auto* const poller = new Poller(EPOLLOUT);
    return *poller;
  }

  // Runs `action` on a thread of gRPC's once the socket is ready or shut down. One that cannot be watched is shut down.
  // A socket has one action at a time, which must keep it open.
  void when_ready(int socket, absl::AnyInvocable<void()> action) {
    auto* const wait = new Wait{socket, std::move(action)};
    epoll_event event{.events = events_ | EPOLLONESHOT, .data = {.ptr = wait}};
    if (::epoll_ctl(epoll_.descriptor(), EPOLL_CTL_ADD, socket, &event) == 0) return;
    ::shutdown(socket, SHUT_RDWR);
    end(wait);
  }

 private:
  struct Wait {
    int socket;
    absl::AnyInvocable<void()> action;
  };

  explicit Poller(uint32_t events) : events_(events), epoll_(::epoll_create1(EPOLL_CLOEXEC), "a set of sockets") {
    if (epoll_.descriptor() < 0)
      fail(Fault::system, "cannot watch sockets: {}", std::generic_category().message(errno));
    std::thread([this] {
      for (epoll_event event{};;) {
        if (::epoll_wait(epoll_.descriptor(), &event, 1, -1) == 1) end(static_cast<Wait*>(event.data.ptr));
      }
    }).detach();
  }

  void end(Wait* ended) {
    const std::unique_ptr<Wait> wait(ended);
    ::epoll_ctl(epoll_.descriptor(), EPOLL_CTL_DEL, wait->socket, nullptr);
    engine_->Run(std::move(wait->action));
  }

  const uint32_t events_;
  const File epoll_;
  const std::shared_ptr<EventEngine> engine_ = io::GetDefaultEventEngine();
};

// A read or write under way keeps it alive. Both end through the pollers, and so never on the thread that began them.
class Socket : public std::enable_shared_from_this<Socket> {
 public:
  explicit Socket(File file) : file_(std::move(file)) {}

  int descriptor() const { return file_.descriptor(); }

  void read(io::SliceBuffer* buffer, Done done) {
    readable_.when_ready(descriptor(), [self = shared_from_this(), buffer, done = std::move(done)]() mutable {
      self->receive(buffer, std::move(done));
    });
  }

  // True if the bytes have left, in which case `done` is not called.
  bool write(std::string_view bytes, Done done) {
    const std::lock_guard lock(mutex_);
    unsent_ += bytes;
    has_written_ = true;
    if (send()) return true;
    on_sent_ = std::move(done);
    return false;
  }

  void send_go_away() {
    const std::lock_guard lock(mutex_);
    owes_go_away_ = true;
    if (has_written_) send();
  }

 private:
  // A request stays in these slices until it is parsed, so each is only as large as what has arrived.
  void receive(io::SliceBuffer* buffer, Done done) {
    int arrived = 0;
    ::ioctl(descriptor(), FIONREAD, &arrived);
    auto slice = io::MutableSlice::CreateUninitialized(std::max(arrived, 1));
    const ssize_t size = ::recv(descriptor(), slice.data(), slice.size(), 0);
    if (size < 0 && errno == EAGAIN) return read(buffer, std::move(done));
    if (size <= 0) return done(size == 0 ? absl::UnavailableError("the connection is closed") : last_error());
    buffer->Clear();
    buffer->Append(io::Slice(slice.TakeSubSlice(0, size)));
    done(absl::OkStatus());
  }

  // Under the lock. False if some bytes have to wait, or cannot be sent: resume_sending() tells which.
  bool send() {
    if (std::exchange(owes_go_away_, false)) unsent_ += as_text(kGoAway);
    if (awaits_room_) return false;
    send_what_fits().IgnoreError();
    if (unsent_.empty()) return true;
    await_room();
    return false;
  }

  absl::Status send_what_fits() {
    const ssize_t size = ::send(descriptor(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (size < 0) return errno == EAGAIN ? absl::OkStatus() : last_error();
    unsent_.erase(0, size);
    return absl::OkStatus();
  }

  void await_room() {
    awaits_room_ = true;
    writable_.when_ready(descriptor(), [self = shared_from_this()] { self->resume_sending(); });
  }

  void resume_sending() {
    std::unique_lock lock(mutex_);
    const absl::Status status = send_what_fits();
    if (status.ok() && !unsent_.empty()) return await_room();
    awaits_room_ = false;
    Done done = std::exchange(on_sent_, nullptr);
    lock.unlock();
    if (done) done(status);
  }

  const File file_;
  Poller& readable_ = Poller::readable();
  Poller& writable_ = Poller::writable();

  std::mutex mutex_;
  std::string unsent_;
  bool has_written_ = false, owes_go_away_ = false, awaits_room_ = false;
  Done on_sent_;
};

// A peer that has reset the connection already, as a balancer's probe does, becomes 0.0.0.0:0.
EventEngine::ResolvedAddress address_of(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage name{};
  socklen_t size = sizeof name;
  if (ask(socket, reinterpret_cast<sockaddr*>(&name), &size) != 0) {
    name.ss_family = AF_INET;
    size = sizeof(sockaddr_in);
  }
  return {reinterpret_cast<const sockaddr*>(&name), size};
}

class SocketEndpoint final : public EventEngine::Endpoint {
 public:
  explicit SocketEndpoint(std::shared_ptr<Socket> socket)
      : socket_(std::move(socket)),
        peer_(address_of(socket_->descriptor(), ::getpeername)),
        local_(address_of(socket_->descriptor(), ::getsockname)) {}

  // That ends the read and the write under way.
  ~SocketEndpoint() override { ::shutdown(socket_->descriptor(), SHUT_RDWR); }

  bool Read(Done done, io::SliceBuffer* buffer, ReadArgs /*hints*/) override {
    socket_->read(buffer, std::move(done));
    return false;
  }

  bool Write(Done done, io::SliceBuffer* data, WriteArgs /*hints*/) override {
    std::string bytes(data->Length(), '\0');
    data->MoveFirstNBytesIntoBuffer(bytes.size(), bytes.data());
    return socket_->write(bytes, std::move(done));
  }

  const EventEngine::ResolvedAddress& GetPeerAddress() const override { return peer_; }
  const EventEngine::ResolvedAddress& GetLocalAddress() const override { return local_; }
  std::shared_ptr<TelemetryInfo> GetTelemetryInfo() const override { return nullptr; }

 private:
  const std::shared_ptr<Socket> socket_;
  const EventEngine::ResolvedAddress peer_, local_;
};

}  // namespace

PlainEndpoint::PlainEndpoint(File socket) {
  const auto shared = std::make_shared<Socket>(std::move(socket));
  for_grpc = std::make_unique<SocketEndpoint>(shared);
  send_go_away = [weak = std::weak_ptr(shared)] {
    if (const auto open = weak.lock()) open->send_go_away();
  };
}

}  // namespace filprove::server
