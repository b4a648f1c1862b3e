// filprove damocles: a Damocles worker's external processor, which has a daemon prove each task.
//
// The worker has no time limit, and pauses a sealing thread on any error. So every request with an id gets a reply, and
// a daemon that is away or full is waited for.
#include "filecoin/forms/damocles.hpp"

#include <fmt/ranges.h>

#include <cstdio>
#include <future>
#include <iostream>
#include <list>

#include "base/log.hpp"
#include "base/pause.hpp"
#include "base/resources.hpp"
#include "base/sizes.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/server_flags.hpp"
#include "filecoin/forms/files.hpp"
#include "filecoin/text.hpp"
#include "server/curio/client.hpp"
#include "server/curio/wire.hpp"

namespace filprove::cli {
namespace {

namespace pb = server::pb;
using namespace std::chrono_literals;
using filecoin::Kind;

constexpr std::chrono::milliseconds kFirstPause = 250ms, kLongestPause = 8s;
constexpr size_t kMostThreads = 4;  // The worker's own sealing wants the cores.

// One call writes it, so lines from several threads do not mix.
void say(const std::string& line) {
  std::fputs((line + '\n').c_str(), stdout);
  std::fflush(stdout);
}

class Processor {
 public:
  Processor(Kind kind, const ServerFlags& daemon)
      : kind_(kind), address_(*daemon.address), tls_(daemon.tls()), pool_(std::min(usable_cores(), kMostThreads)) {}

  // Hangs up on the daemon, which then stops those jobs.
  ~Processor() { stop_.request_stop(); }

  void take(Bytes line) {
    std::erase_if(requests_, [](const auto& request) { return request.wait_for(0s) == std::future_status::ready; });
    try {
      const uint64_t id = filecoin::damocles_id(line);
      requests_.push_back(std::async(std::launch::async, &Processor::answer, this, id, std::move(line)));
    } catch (const Error& error) {
      log::error("a line gets no reply, since its id cannot be read: {}", error.what());
    }
  }

 private:
  void answer(uint64_t id, Bytes line) {
    try {
      const std::string proof = prove(id, to_message(id, std::move(line)));
      const std::string numbers = fmt::format("[{}]", fmt::join(as_bytes(proof), ","));
      const std::string output = kind_ == Kind::porep ? fmt::format(R"({{"proof":{}}})", numbers) : numbers;
      say(fmt::format(R"({{"id":{},"err_msg":null,"output":{}}})", id, output));
    } catch (const std::exception& error) {
      if (stop_.stop_requested()) return;
      log::error("request {} failed: {}", id, error.what());
      const std::string message = Json(error.what()).text();
      say(fmt::format(R"({{"id":{},"err_msg":{},"output":null}})", id, filecoin::trimmed(message)));
    }
  }

  pb::ProveRequest to_message(uint64_t id, Bytes line) {
    filecoin::Request request = filecoin::damocles_request(kind_, std::move(line), pool_);
    filecoin::wrap_as_curio_does(request, pool_);
    if (auto packed = filecoin::packed_to_send(request, pool_)) request = std::move(*packed);
    pb::ProveRequest message;
    *message.mutable_submit() = server::to_message(request, fmt::format("damocles-{}", id));
    if (message.ByteSizeLong() > server::kMaxMessageBytes) {  // The daemon's refusal would look like a full queue.
      fail(Fault::input, "it takes {}, and the daemon accepts {}", format_size(message.ByteSizeLong()),
           format_size(server::kMaxMessageBytes));
    }
    return message;
  }

  // Each try has a new connection, since gRPC would wait up to two minutes before it renews a broken one.
  std::string prove(uint64_t id, const pb::ProveRequest& message) const {
    const server::CallOptions patient{std::chrono::days(7), stop_.get_token()};
    pb::ProveResponse response;
    std::string last_reason;
    for (auto pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
      const server::CallStatus ended = server::Client(address_, tls_).try_call("Prove", message, response, patient);
      if (ended.code == server::Code::ok) break;
      if (ended.code != server::Code::unavailable && ended.code != server::Code::resource_exhausted) {
        fail(Fault::system, "no answer from the daemon at {}: {}", address_.text(), ended.reason);
      }
      if (std::exchange(last_reason, ended.reason) != ended.reason) {
        log::warn("request {} waits for the daemon at {}: {}", id, address_.text(), ended.reason);
      }
      pause_for(pause, patient.hang_up);
      if (stop_.stop_requested()) fail(Fault::cancelled, "the worker has gone");
    }
    const pb::AwaitProofResponse& result = response.result();
    if (result.status() == pb::AwaitProofResponse::COMPLETED) return result.proof();
    fail(Fault::system, "the daemon's job {} failed: {}", result.job_id(), result.error_message());
  }

  const Kind kind_;
  const server::Address address_;
  const std::optional<server::Tls> tls_;
  ThreadPool pool_;
  std::stop_source stop_;
  std::list<std::future<void>> requests_;  // last, so that they end first
};

void add_processor(Command& damocles, const std::string& name, const std::string& summary, Kind kind) {
  Command command = damocles.subcommand(name, summary);
  const auto daemon = std::make_shared<ServerFlags>();
  daemon->declare(command, "The daemon: unix:///PATH or HOST:PORT. Required");
  command.action([name, kind, daemon] {
    if (!daemon->address) fail(Fault::usage, "--server is required");
    std::ios::sync_with_stdio(false);  // A line has 40 MB.
    std::cin.tie(nullptr);
    Processor processor(kind, *daemon);
    say(name + " processor ready");
    for (std::string line; std::getline(std::cin, line);) {
      if (!filecoin::trimmed(line).empty()) processor.take(Bytes(line.begin(), line.end()));
    }
    return 0;
  });
}

}  // namespace

void add_damocles(Command& program) {
  Command damocles = program.subcommand("damocles", "Prove for a Damocles worker, through a daemon");
  damocles.footer(R"(The worker starts these, and speaks to them on their standard input and output. In its config:

  [[processors.c2]]
  bin = "/usr/local/bin/filprove"
  args = ["damocles", "c2", "--server", "unix:///run/curio/cuzk.sock"])");
  add_processor(damocles, "c2", "The processor for PoRep", Kind::porep);
  add_processor(damocles, "snap_prove", "The processor for SnapDeals", Kind::snap);
}

}  // namespace filprove::cli
