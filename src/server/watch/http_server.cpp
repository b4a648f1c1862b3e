#include "server/watch/http_server.hpp"

#include <httplib.h>

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/thread_pool.hpp"

namespace filprove::server {
namespace {

// A browser opens up to six connections, and may leave them silent.
constexpr size_t kThreads = 8;
constexpr time_t kPatienceSeconds = 2;

// The page may run its own script and style, and reach nothing but the daemon.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:";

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
    threads_.submit([this, connection, accepted = std::chrono::steady_clock::now()] {
      const File socket(connection, "a connection");
      respond(connection, accepted);
      ::shutdown(connection, SHUT_RDWR);
    });
  }

 private:
  // The time counts from `accepted`, so silent connections cannot keep others waiting for longer than one of them.
  void respond(int connection, std::chrono::steady_clock::time_point accepted) {
    httplib::detail::SocketStream stream(connection, kPatienceSeconds, 0, kPatienceSeconds, 0, kPatienceSeconds * 1000,
                                         accepted);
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
