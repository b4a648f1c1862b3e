// filprove damocles: a Damocles worker's external processor, which has a daemon prove each task.
//
// The worker has no time limit, and pauses a sealing thread on any error. So every request with an id gets a reply, and
// only bad input and a cancellation are errors: whatever may pass is waited for.
#include "filecoin/forms/damocles.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <future>
#include <list>
#include <regex>

#include "base/log.hpp"
#include "base/log_queue.hpp"
#include "base/pause.hpp"
#include "base/resources.hpp"
#include "base/sizes.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/line_reader.hpp"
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
using service::FailureClass;

constexpr std::chrono::milliseconds kFirstPause = 250ms, kLongestPause = 8s;
constexpr size_t kMostThreads = 4;  // The worker's own sealing wants the cores.

// One call writes it, so lines from several threads do not mix. If the worker no longer reads, no proof is of use.
void say(const std::string& line) {
  if (std::fputs((line + '\n').c_str(), stdout) >= 0 && std::fflush(stdout) == 0) return;
  log::error("cannot write to standard output");
  log::flush();
  ::_exit(1);
}

void say_error(uint64_t id, const std::exception& error) {
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  const std::string why = lacks_memory ? "the worker's machine has too little memory for the task" : error.what();
  log::error("request {} failed: {}", id, why);
  say(fmt::format(R"({{"id":{},"err_msg":{},"output":null}})", id, filecoin::trimmed(Json(why).text())));
}

// The id is the first or the last of a line's two members. So a line that is cut or too long still shows it.
uint64_t id_of(Line& line) {
  static const std::regex kFirst(R"(^\s*\{\s*"id"\s*:\s*(\d+)\s*[,}])"), kLast(R"([\s,{]"id"\s*:\s*(\d+)\s*\}\s*$)");
  std::smatch found;
  if (std::regex_search(line.head, found, kFirst) || (line.why_dropped && std::regex_search(line.tail, found, kLast))) {
    const std::string digits = found.str(1);
    uint64_t id = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), id).ec == std::errc()) return id;
  }
  if (line.why_dropped) fail(Fault::input, "{}", *line.why_dropped);
  return filecoin::damocles_id(line.bytes);
}

class Processor {
 public:
  Processor(Kind kind, const ServerFlags& daemon)
      : kind_(kind), address_(*daemon.address), tls_(daemon.tls()), pool_(std::min(usable_cores(), kMostThreads)) {}

  // Hangs up on the daemon, which then stops those jobs.
  ~Processor() { stop_.request_stop(); }

  void take(Line line) {
    std::erase_if(requests_, [](const auto& request) { return request.wait_for(0s) == std::future_status::ready; });
    std::optional<uint64_t> id;
    try {
      id = id_of(line);
      if (line.why_dropped) fail(Fault::input, "{}", *line.why_dropped);
      requests_.push_back(std::async(std::launch::async, &Processor::answer, this, *id, std::move(line.bytes)));
    } catch (const std::exception& error) {
      id ? say_error(*id, error) : log::error("a line gets no reply, since its id cannot be read: {}", error.what());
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
      if (!stop_.stop_requested()) say_error(id, error);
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

  // The first try fails at once, so that the worker's log has the cause. The daemon holds the later ones.
  std::string prove(uint64_t id, pb::ProveRequest message) const {
    std::string last_reason;
    for (auto pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
      message.set_fail_at_once(pause == kFirstPause);
      const auto [proof, reason] = try_once(message);
      if (proof) return *proof;
      if (!stop_.stop_requested() && std::exchange(last_reason, reason) != reason) {
        log::warn("request {} waits for the daemon at {}: {}", id, address_.text(), reason);
      }
      if (!pause_for(pause, stop_.get_token())) fail(Fault::cancelled, "the worker has gone");
    }
  }

  // The proof, or else a cause that may pass. Each try has a new connection, since gRPC would wait up to two minutes
  // before it renews a broken one.
  std::pair<std::optional<std::string>, std::string> try_once(const pb::ProveRequest& message) const {
    const server::CallOptions patient{std::chrono::days(7), stop_.get_token()};
    pb::ProveResponse response;
    const server::CallStatus ended = server::Client(address_, tls_).try_call("Prove", message, response, patient);
    if (ended.code == server::Code::invalid_argument) fail(Fault::input, "the daemon refused it: {}", ended.reason);
    if (ended.code != server::Code::ok) return {std::nullopt, ended.reason};

    const pb::AwaitProofResponse& result = response.result();
    if (result.status() == pb::AwaitProofResponse::COMPLETED) return {result.proof(), ""};
    if (server::failure_class(result) == FailureClass::passing) return {std::nullopt, result.error_message()};
    fail(Fault::input, "the daemon's job {} failed: {}", result.job_id(), result.error_message());
  }

  const Kind kind_;
  const Address address_;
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
    std::signal(SIGPIPE, SIG_IGN);  // No reply may depend on whoever reads the log.
    log::write_in_background();
    const absl::Cleanup flushes_at_the_end = log::flush;
    Processor processor(kind, *daemon);
    say(name + " processor ready");
    for (LineReader input(STDIN_FILENO, filecoin::kMaxVanillaBytes); std::optional<Line> line = input.next();) {
      if (line->why_dropped || !filecoin::trimmed(as_text(line->bytes)).empty()) processor.take(std::move(*line));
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
