// A miner and its storage host, which do as a test says. `make conformance` has Lotus's own.
#pragma once

#include <future>
#include <list>
#include <nlohmann/json.hpp>

#include "server/connections.hpp"
#include "server/http_server.hpp"
#include "server/lotus/http_client.hpp"
#include "server/lotus/messages.hpp"
#include "support/gated_backend.hpp"

namespace filprove::server::lotus {

class ScriptedMiner {
 public:
  using json = nlohmann::json;
  static constexpr const char* kToken = "an.admins.token";

  // Set these before the first call. A host is the part of the URL's path before /vanilla/single.
  std::function<json(uint64_t sector)> copies_of = [this](uint64_t) { return json::array({copy("disk", "host")}); };
  std::function<http::Answer(const std::string& host, uint64_t sector, const http::Request&)> read;
  std::atomic<bool> takes_returns = true;

  explicit ScriptedMiner(Listener listener = Listener::bind({.host = "127.0.0.1"}))
      : url_("http://" + listener.address().text()),
        connections_(only(std::move(listener)), access_, {1024}, [this](int connection) {
          calls_.push_back(std::async(std::launch::async, [this, connection] {
            http::respond(connection, {Clock::now() + std::chrono::minutes(1)},
                          std::bind_front(&ScriptedMiner::answer, this));
          }));
          return nullptr;
        }) {}

  const std::string& url() const { return url_; }
  json copy(const std::string& disk, const std::string& host) const {
    return {{"ID", disk}, {"BaseURLs", json::array({url_ + '/' + host})}};
  }

  // The parameters of each such call so far.
  std::vector<json> heard(const std::string& method) {
    const std::lock_guard lock(mutex_);
    return heard_["Filecoin." + method];
  }

  // The whole answer of the worker that joined last in that role.
  json call(const std::string& role, const std::string& method, const json& params = json::array(),
            const std::stop_token& hang_up = {}, const std::string& other_session = "") {
    std::string worker;
    EXPECT_TRUE(test::eventually([&] {
      for (const json& joined : heard("WorkerConnect")) {
        if (joined[0].get<std::string>().find(role) != std::string::npos) worker = joined[0];
      }
      return !worker.empty();
    }));
    if (!other_session.empty())
      worker.replace(worker.find(role) + role.size() + 1, kClosedSession.size(), other_session);
    const json request{{"id", 1}, {"method", "Filecoin." + method}, {"params", params}};
    return json::parse(HttpClient(kToken, hang_up).post(worker, request.dump(), std::chrono::minutes(3)).body);
  }

  // For `read`: a disk that is stuck.
  static http::Answer never(const http::Request& request) {
    EXPECT_TRUE(test::eventually(request.has_hung_up));
    return {};
  }

 private:
  http::Answer answer(const http::Request& request) {
    const json body = json::parse(request.read_body(kMiB));
    if (request.path != "/rpc/v0") {
      return read(request.path.substr(1, request.path.find('/', 1) - 1), body["Sector"]["SectorNumber"], request);
    }
    const std::string method = body["method"];
    const json& params = body["params"];
    if (method.starts_with("Filecoin.Return") && !takes_returns) return {.status = 502};
    std::unique_lock lock(mutex_);
    heard_[method].push_back(params);
    lock.unlock();

    json result;
    if (method == "Filecoin.Session") result = "one-session";
    if (method == "Filecoin.Version") result = {{"APIVersion", 0x010500}};
    if (method == "Filecoin.AuthVerify") result = json::array({params[0] == kToken ? "admin" : "read"});
    if (method == "Filecoin.ActorAddress") result = "t01000";
    if (method == "Filecoin.ActorSectorSize") result = 2048;
    if (method == "Filecoin.StorageFindSector") result = copies_of(params[0]["Number"]);
    return {.body = json{{"jsonrpc", "2.0"}, {"id", body["id"]}, {"result", result}}.dump()};
  }

  const std::string url_;
  std::mutex mutex_;
  std::map<std::string, std::vector<json>> heard_;
  std::list<std::future<void>> calls_;
  AccessList access_{{}, [] {}};
  Connections connections_;
};

}  // namespace filprove::server::lotus
