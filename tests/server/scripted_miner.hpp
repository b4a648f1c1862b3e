// A miner and its storage host, which do as a test says. `make conformance` has Lotus's own.
#pragma once

#include <future>
#include <list>
#include <nlohmann/json.hpp>
#include <set>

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
  std::vector<std::string> hosts{"host"};  // "scratch" is not for long-term storage, and "unsealed" has no replica
  uint64_t sector_size = 2048;

  std::atomic<bool> takes_returns = true, lists_storage = true;
  std::atomic<size_t> probes = 0;  // of any host

  explicit ScriptedMiner(Listener listener = Listener::bind({.host = "127.0.0.1"}))
      : url_("http://" + listener.address().text()),
        connections_(only(std::move(listener)), access_, Port::lotus, {1024}, [this](int connection) {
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

  // With a new session, and having heard nothing.
  void restart_as(uint64_t actor = 1000) {
    const std::lock_guard lock(mutex_);
    heard_.clear();
    actor_ = actor;
    session_ = new_uuid();
  }

  void refuse_token_at(std::set<std::string> refusing_hosts) {
    const std::lock_guard lock(mutex_);
    refusing_hosts_ = std::move(refusing_hosts);
  }

  // The next answers to WorkerStats.
  void list_workers(std::list<json> answers) {
    const std::lock_guard lock(mutex_);
    worker_stats_ = std::move(answers);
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
  http::Answer answer_as_host(const std::string& host, http::Request request) {
    const Bytes body = request.read_body(kMiB);
    request.read_body = [&](uint64_t) { return Bytes(body); };
    probes += body.empty() ? 1 : 0;
    if (const std::lock_guard lock(mutex_); refusing_hosts_.contains(host)) return {.status = 401};
    if (body.empty()) return {.status = 500, .body = "EOF\n"};
    return read(host, json::parse(body)["Sector"]["SectorNumber"], request);
  }

  json storage_list() const {
    json folders = json::object();
    for (const std::string& host : hosts) {
      folders[host] = {{{"Number", 1}, {"SectorFileType", 1}},
                       {{"Number", 2}, {"SectorFileType", host == "unsealed" ? 1 : 6}}};
    }
    return folders;
  }

  http::Answer answer(const http::Request& request) {
    if (request.path != "/rpc/v0")
      return answer_as_host(request.path.substr(1, request.path.find('/', 1) - 1), request);
    const json body = json::parse(request.read_body(kMiB));
    const std::string method = body["method"];
    const json& params = body["params"];
    if (method.starts_with("Filecoin.Return") && !takes_returns) return {.status = 502};
    if (method == "Filecoin.StorageList" && !lists_storage) return {.status = 502};
    std::unique_lock lock(mutex_);
    heard_[method].push_back(params);
    json result;
    if (method == "Filecoin.Session") result = session_;
    if (method == "Filecoin.ActorAddress") result = "t0" + std::to_string(actor_);
    if (method == "Filecoin.WorkerStats" && !worker_stats_.empty()) {
      result = worker_stats_.front();
      worker_stats_.pop_front();
    }
    lock.unlock();

    if (method == "Filecoin.Version") result = {{"APIVersion", 0x010500}};
    if (method == "Filecoin.AuthVerify") result = json::array({params[0] == kToken ? "admin" : "read"});
    if (method == "Filecoin.ActorSectorSize") result = sector_size;
    if (method == "Filecoin.StorageList") result = storage_list();
    if (method == "Filecoin.StorageInfo") {
      result = {{"ID", params[0]},
                {"URLs", {url_ + '/' + params[0].get<std::string>()}},
                {"CanStore", params[0] != "scratch"}};
    }
    if (method == "Filecoin.StorageFindSector") result = copies_of(params[0]["Number"]);
    return {.body = json{{"jsonrpc", "2.0"}, {"id", body["id"]}, {"result", result}}.dump()};
  }

  const std::string url_;
  std::mutex mutex_;
  std::map<std::string, std::vector<json>> heard_;
  uint64_t actor_ = 1000;
  std::string session_ = new_uuid();
  std::set<std::string> refusing_hosts_;
  std::list<json> worker_stats_;
  std::list<std::future<void>> calls_;
  AccessList access_{{}, [] {}};
  Connections connections_;
};

}  // namespace filprove::server::lotus
