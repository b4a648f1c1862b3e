#include "server/watch/status_port.hpp"

#include <page.hpp>

#include "base/log.hpp"
#include "server/watch/reports.hpp"

namespace filprove::server {
namespace {

// A balancer sends calls until its next health checks have failed. packaging/haproxy.cfg needs half of this time.
constexpr std::chrono::milliseconds kNoticeForBalancers{3000};

std::vector<Listener> only(Listener listener) {
  std::vector<Listener> listeners;
  listeners.push_back(std::move(listener));
  return listeners;
}

}  // namespace

StatusPort::StatusPort(Listener listener, AccessList& access, service::Service& service)
    : service_(service),
      http_([this](std::string_view path) { return answer(path); }),
      connections_(only(std::move(listener)), access, {claim_descriptors() / 16}, [this](int connection) {
        http_.serve(connection);
        return nullptr;
      }) {}

std::chrono::milliseconds StatusPort::report_draining() {
  return reported_health_ ? kNoticeForBalancers : std::chrono::milliseconds(0);
}

HttpServer::Answer StatusPort::answer(std::string_view path) {
  if (path == "/") return {.type = "text/html; charset=utf-8", .body = std::string(kPage)};
  if (path == "/activity") return {.type = "application/json", .body = activity(service_)};
  if (path == "/status") return {.type = "application/json", .body = cuzk_status(service_)};
  if (path == "/metrics") return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = service_.metrics_text()};
  if (path != "/healthz") return {.status = 404, .body = "try /, /healthz, /metrics or /status\n"};
  if (service_.is_draining()) return {.status = 503, .body = "draining\n"};
  const auto readiness = service_.readiness();
  HttpServer::Answer health{.status = readiness->can_prove() ? 200 : 503,
                            .body = readiness->can_prove() ? "serving\n" : "unable\n"};
  for (const service::Concern& concern : readiness->concerns) {
    health.body += log::escape(std::string(name(concern.fitness)) + ": " + concern.cause + ". " + concern.mend) + '\n';
  }
  if (readiness->can_prove()) reported_health_ = true;
  return health;
}

}  // namespace filprove::server
