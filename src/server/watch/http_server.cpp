#include "server/watch/http_server.hpp"

#include <httplib.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/thread_pool.hpp"

namespace filprove::server {
namespace {

// A browser opens up to six connections, and may leave them silent.
constexpr size_t kThreads = 8;
constexpr std::chrono::milliseconds kPatience{2000};

// The page may run its own script and style, and reach nothing but the daemon.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:";

// The request's time counts from `accepted`, so silent connections cannot keep others waiting for longer than one of
// them.
class Connection final : public httplib::Stream {
 public:
  Connection(int socket, Clock::time_point accepted) : socket_(socket, "a connection"), accepted_(accepted) {}
  ~Connection() override { ::shutdown(socket(), SHUT_RDWR); }

  // The parser asks for a byte at a time.
  ssize_t read(char* out, size_t size) override {
    if (unread_.empty()) {
      const ssize_t received = wait_readable() ? ::recv(socket(), buffer_.data(), buffer_.size(), 0) : -1;
      if (received <= 0) return received;
      unread_ = {buffer_.data(), size_t(received)};
    }
    const size_t copied = unread_.copy(out, size);
    unread_.remove_prefix(copied);
    return ssize_t(copied);
  }

  ssize_t write(const char* bytes, size_t size) override {
    return wait_writable() ? ::send(socket(), bytes, size, MSG_NOSIGNAL) : -1;
  }

  bool is_readable() const override { return !unread_.empty(); }
  bool wait_readable() const override { return wait_for(POLLIN, std::max<time_t>(kPatience.count() - duration(), 0)); }
  bool wait_writable() const override { return wait_for(POLLOUT, kPatience.count()); }
  time_t duration() const override { return (Clock::now() - accepted_) / std::chrono::milliseconds(1); }
  socket_t socket() const override { return socket_.descriptor(); }

  // No answer depends on who asks.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

 private:
  bool wait_for(short event, time_t milliseconds) const {
    pollfd watched{.fd = socket(), .events = event};
    return TEMP_FAILURE_RETRY(::poll(&watched, 1, int(milliseconds))) > 0;
  }

  const File socket_;
  const Clock::time_point accepted_;
  std::array<char, 4096> buffer_{};
  std::string_view unread_;
};

HttpServer::Answer answer_to(const httplib::Request& request, const HttpServer::Handler& handler) {
  if (request.method != "GET" && request.method != "HEAD") return {.status = 405, .body = "only GET is served\n"};
  try {
    return handler(request.path);
  } catch (const std::exception& error) {
    return {.status = 500, .body = log::escape(error.what()) + '\n'};
  }
}

}  // namespace

class HttpServer::Responder : private httplib::Server {
 public:
  explicit Responder(HttpServer::Handler handler) {
    set_default_headers({{"Allow", "GET, HEAD"},
                         {"Cache-Control", "no-store"},
                         {"Content-Security-Policy", kPolicy},
                         {"X-Content-Type-Options", "nosniff"}});
    set_pre_routing_handler([handler = std::move(handler)](const httplib::Request& request, httplib::Response& out) {
      Answer answer = answer_to(request, handler);
      out.status = answer.status;
      out.set_content(std::move(answer.body), answer.type);
      return HandlerResponse::Handled;
    });
  }

  void serve(int connection) {
    threads_.submit([this, connection, accepted = Clock::now()] { respond(connection, accepted); });
  }

 private:
  void respond(int connection, Clock::time_point accepted) {
    Connection stream(connection, accepted);
    bool closed = false;
    try {
      process_request(stream, "", 0, "", 0, true, closed, nullptr);
    } catch (const std::exception& error) {
      log::warn("the status port dropped a request: {}", error.what());
    }
  }

  filprove::ThreadPool threads_{kThreads};
};

HttpServer::HttpServer(Handler handler) : responder_(std::make_unique<Responder>(std::move(handler))) {}

HttpServer::~HttpServer() = default;

void HttpServer::serve(int connection) { responder_->serve(connection); }

}  // namespace filprove::server
