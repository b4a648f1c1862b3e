#include "server/watch/status_port.hpp"

#include <page.hpp>

namespace filprove::server {
namespace {

std::vector<Listener> only(Listener listener) {
  std::vector<Listener> listeners;
  listeners.push_back(std::move(listener));
  return listeners;
}

}  // namespace

StatusPort::StatusPort(Listener listener, Doorkeeper& doorkeeper, const Observer& observer)
    : observer_(observer),
      http_([this](std::string_view path) { return answer(path); }),
      connections_(only(std::move(listener)), doorkeeper, [this](int connection) {
        http_.serve(connection);
        return Connections::Speech::other;
      }) {}

HttpServer::Answer StatusPort::answer(std::string_view path) {
  if (path == "/") return {.type = "text/html; charset=utf-8", .body = std::string(kPage)};
  if (path == "/activity") return {.type = "application/json", .body = observer_.activity()};
  if (path == "/status") return {.type = "application/json", .body = observer_.cuzk_status()};
  if (path == "/metrics") return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = observer_.metrics()};
  if (path != "/healthz") return {.status = 404, .body = "try /, /healthz, /metrics or /status\n"};
  if (observer_.is_draining()) return {.status = 503, .body = "draining\n"};
  vouched_ = true;
  return {.body = "serving\n"};
}

}  // namespace filprove::server
