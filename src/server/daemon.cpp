#include "server/daemon.hpp"

#include <thread>

#include "base/log.hpp"

namespace filprove::server {
namespace {

using namespace std::chrono_literals;

// Once the listeners close, a new PoSt has to wait for the next daemon, which cannot start while this one works. So
// they close at a moment without work, if one comes within this time.
constexpr auto kWaitForLull = 30s;

// A connection that stays open without work may be uploading a request, or only watching our health.
constexpr auto kWaitForIdleClients = 5s;

// A balancer sends calls until its next health checks have failed. packaging/haproxy.cfg needs half of this time.
constexpr auto kNoticeForBalancers = 3s;

constexpr auto kGlance = 10ms;

}  // namespace

Daemon::Daemon(std::vector<Listener> listeners, const Options& options, engine::Hardware hardware,
               std::optional<Listener> status_listener)
    : doorkeeper_(options.allowed_networks),
      journal_(options.journal),
      jobs_(engine_, journal_, options.limits),
      engine_(options.engine, std::move(hardware)),
      observer_(engine_, jobs_, journal_, drain_, doorkeeper_),
      service_(engine_, jobs_, journal_.metrics(), drain_, observer_),
      rpc_([this](std::string_view method, const CallPtr& call) { service_.handle(method, call); }, options.tls),
      connections_(std::move(listeners), doorkeeper_, [this](int connection) { return rpc_.serve(connection); }) {
  if (status_listener) status_port_.emplace(std::move(*status_listener), doorkeeper_, observer_);
  preload(options.preload);
}

void Daemon::preload(std::vector<filecoin::CircuitId> circuits) {
  for (const uint64_t size : filecoin::kSectorSizes) {
    const filecoin::CircuitId winning{filecoin::Kind::winning_post, size};
    if (engine_.options().keys.has_params(winning)) circuits.insert(circuits.begin(), winning);
  }
  for (const filecoin::CircuitId circuit : circuits) {
    engine_.preload(circuit, engine::Engine::Displace::nothing, [circuit](const engine::Outcome& outcome) {
      if (!outcome.failure || outcome.failure->fault == Fault::cancelled) return;
      log::warn("the key of {} is not preloaded: {}", circuit.name(), outcome.failure->message);
    });
  }
}

void Daemon::drain() {
  drain_.begin();
  rpc_.report_not_serving();
  if (status_port_ && status_port_->has_vouched()) std::this_thread::sleep_for(kNoticeForBalancers);
  drain_.wait_for_early_work();
  drain_.wait_for_all_work(kWaitForLull);
  connections_.send_clients_away();
  see_clients_off();
}

// Calls that crossed the notice on the wire are served like any other. The notice is ahead of the refusals on each
// connection, so no retry comes this way.
void Daemon::see_clients_off() {
  auto last_work = engine::Clock::now();
  while (true) {
    const bool all_gone = connections_.open() == 0;
    if (drain_.wait_for_all_work(0ms)) {
      drain_.release_held();
      if (all_gone || engine::Clock::now() - last_work > kWaitForIdleClients) return;
    } else {
      last_work = engine::Clock::now();
    }
    std::this_thread::sleep_for(kGlance);
  }
}

}  // namespace filprove::server
