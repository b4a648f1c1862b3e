#include "server/http_server.hpp"

#include <httplib.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/sizes.hpp"

namespace filprove::server::http {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kPatienceWithAReader = 2s, kPatienceWithABody = 1min;
constexpr size_t kSpareBytes = 64;

class Connection final : public httplib::Stream {
 public:
  Connection(int socket, Clock::time_point deadline) : socket_(socket, "a connection"), deadline_(deadline) {}
  ~Connection() override { hang_up(); }

  void hang_up() const { ::shutdown(socket(), SHUT_RDWR); }
  bool has_hung_up() const { return wait_for(POLLRDHUP, 0ms); }
  void lift_deadline() { deadline_.reset(); }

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
  bool wait_readable() const override {
    return wait_for(POLLIN, deadline_ ? *deadline_ - Clock::now() : kPatienceWithABody);
  }
  bool wait_writable() const override { return wait_for(POLLOUT, kPatienceWithAReader); }
  time_t duration() const override { return (Clock::now() - began_) / 1ms; }
  socket_t socket() const override { return socket_.descriptor(); }

  // No answer depends on who asks.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

 private:
  bool wait_for(short event, Clock::duration time) const {
    pollfd watched{.fd = socket(), .events = event};
    return TEMP_FAILURE_RETRY(::poll(&watched, 1, int(std::max<int64_t>(time / 1ms, 0)))) > 0;
  }

  const File socket_;
  const Clock::time_point began_ = Clock::now();
  std::optional<Clock::time_point> deadline_;
  std::array<char, 64 * kKiB> buffer_{};
  std::string_view unread_;
};

// The library hands out a body's reader only on a route, so every request takes the same. With a parameter in it, no
// regular expression is compiled.
class Exchange : private httplib::Server {
 public:
  Exchange(int connection, const http::Options& options, const std::function<Answer(const Request&)>& answer)
      : connection_(connection, options.deadline), answer_(answer) {
    set_default_headers({options.headers.begin(), options.headers.end()});
    set_payload_max_length(SIZE_MAX);
    set_pre_routing_handler([this](const httplib::Request& in, httplib::Response& out) {
      const bool has_body = in.get_header_value_u64("Content-Length") > 0 || in.has_header("Transfer-Encoding");
      if (in.method == "POST" && has_body) return HandlerResponse::Unhandled;
      reply(in, out, nullptr);
      return HandlerResponse::Handled;
    });
    Post("/:any", [this](const httplib::Request& in, httplib::Response& out, const httplib::ContentReader& reader) {
      reply(in, out, &reader);
    });
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback hangs_up(stop, [this] { connection_.hang_up(); });
    bool closed = false;
    process_request(connection_, "", 0, "", 0, true, closed,
                    [this](httplib::Request& in) { path_ = std::exchange(in.path, "/any"); });
  }

 private:
  void reply(const httplib::Request& in, httplib::Response& out, const httplib::ContentReader* reader) {
    const auto read_body = [&](uint64_t most) {
      return reader == nullptr ? Bytes() : read(*reader, in.get_header_value_u64("Content-Length"), most);
    };
    Answer answer;
    try {
      answer = answer_({in.method, path_, in.get_header_value("Authorization"), read_body,
                        [this] { return connection_.has_hung_up(); }});
    } catch (const std::exception& error) {
      answer = {.status = 500, .body = log::escape(error.what()) + '\n'};
    }
    out.status = answer.status;
    out.set_content(std::move(answer.body), answer.type);
  }

  Bytes read(const httplib::ContentReader& reader, uint64_t announced, uint64_t most) {
    const auto refuse = [&] { fail(Fault::input, "the request is cut short, or larger than {}", format_size(most)); };
    if (announced > most) refuse();
    connection_.lift_deadline();
    Bytes body;
    body.reserve(announced + kSpareBytes);
    const bool is_whole = reader([&](const char* letters, size_t size) {
      const ByteView piece = as_bytes({letters, size});
      body.insert(body.end(), piece.data(), piece.data() + size);
      return body.size() <= most;
    });
    if (!is_whole) refuse();
    return body;
  }

  Connection connection_;
  const std::function<Answer(const Request&)>& answer_;
  std::string path_;
};

}  // namespace

void respond(int connection, const Options& options, const std::function<Answer(const Request&)>& answer) noexcept {
  try {
    Exchange(connection, options, answer).run(options.hang_up);
  } catch (const std::exception& error) {
    log::warn("an HTTP request is dropped: {}", error.what());
  }
}

}  // namespace filprove::server::http
