#include "server/lotus/checks.hpp"

#include <fmt/format.h>

#include <future>

#include "server/connections.hpp"
#include "server/http_server.hpp"
#include "server/lotus/miner_api.hpp"
#include "server/lotus/route.hpp"
#include "server/lotus/wire.hpp"

namespace filprove::server::lotus {
namespace {

using namespace std::chrono_literals;
using service::Concern;
using enum service::Fitness;

// Answers for a closed session as a daemon does, and for no worker that a daemon may have joined.
class StandIn {
 public:
  StandIn(Listener listener, const std::vector<Network>& allowed)
      : access_(allowed, [] {}), connections_(only(std::move(listener)), access_, {16}, [](int connection) {
          http::respond(connection, {Clock::now() + 2s}, answer);
          return nullptr;
        }) {}

 private:
  static http::Answer answer(const http::Request& request) {
    if (Route::parse(request.path).value_or(Route()).session != kClosedSession) return {.status = 503};
    const Call call(request.read_body(kMiB));
    return {.type = "application/json",
            .body = call.answer(call.method() == "Version" ? version_json() : text_json(kClosedSession))};
  }

  AccessList access_;
  Connections connections_;
};

// A miner that has asked a worker for its session, and heard that it is closed, says so.
Concern examine_call_back(MinerApi& api, const ApiInfo& miner, const Settings& settings,
                          const std::vector<Network>& allowed) {
  const Route route{tag_of(miner), Role::sealing, std::string(kClosedSession)};
  Address called_at = settings.called_at(settings.listen);
  std::optional<StandIn> stand_in;
  std::string why = "something else has answered it";
  try {
    if (!Listener::is_taken(settings.listen)) {
      Listener listener = Listener::bind(settings.listen);
      called_at = settings.called_at(listener.address());
      stand_in.emplace(std::move(listener), allowed);
    }
    api.connect_worker(route.url(called_at));
  } catch (const Error& error) {
    why = error.what();
  }
  if (why.ends_with("worker already closed")) return {ready, "it can call back on " + called_at.text()};
  return {unable, fmt::format("it cannot call back on {}: {}", called_at.text(), why),
          "Look at lotus.listen, lotus.advertise, access.allowed_networks and the firewall"};
}

Concern examine_host(const ApiInfo& miner, const std::string& host) {
  const HttpReply reply = MinerApi(miner, {}).knock(host);
  if (reply.status == 500) return {ready, "sectors can be read from " + host};
  return {degraded, fmt::format("no sector can be read from {}: {}", host, reply.trouble),
          is_local(host) && !is_local(miner.url) ? "Set RemoteListenAddress under [API] in the miner's config"
                                                 : "Start that host, and let this machine reach it"};
}

void examine_storage(MinerApi& api, const ApiInfo& miner, std::vector<Concern>& found) {
  try {
    std::vector<std::future<Concern>> hosts;
    for (const std::string& host : api.storage_hosts())
      hosts.push_back(std::async(std::launch::async, examine_host, miner, host));
    for (std::future<Concern>& host : hosts) found.push_back(host.get());
  } catch (const Error& error) {
    found.push_back({degraded, fmt::format("it does not list its storage hosts: {}", error.what()),
                     "See that this machine can reach each URL of `lotus-miner storage list`"});
  }
}

}  // namespace

std::vector<Concern> examine(const ApiInfo& miner, const Settings& settings, const std::vector<Network>& allowed) {
  constexpr const char* kMendToken = "Put what `lotus-miner auth api-info --perm admin` prints in lotus.api_info_file";
  MinerApi api(miner, {});
  std::vector<Concern> found;
  try {
    const std::string version = api.version();
    const std::optional<uint64_t> actor = api.actor(), size = actor ? api.sector_size(*actor) : std::nullopt;
    found.push_back(
        {ready, fmt::format("Lotus {} answers{}", version,
                            size ? fmt::format(", as f0{} with {} sectors", *actor, format_size(*size)) : "")});
    if (!api.is_admin(miner.token)) return {found.front(), {unable, "the token is not an admin's", kMendToken}};
  } catch (const Error& error) {
    return {{unable, fmt::format("it cannot be used: {}", error.what()),
             fmt::format("Start it, with a ListenAddress under [API] that this machine can reach. {}", kMendToken)}};
  }
  found.push_back({ready, "the token is an admin's"});
  found.push_back(examine_call_back(api, miner, settings, allowed));
  if (settings.roles.contains(Role::window) || settings.roles.contains(Role::winning))
    examine_storage(api, miner, found);
  return found;
}

}  // namespace filprove::server::lotus
