// soak FILPROVE ID=COUNT... [-- FLAGS OF SERVE]
//
// Starts a daemon under test keys, and has it prove COUNT different synthetic sectors of each circuit, in rounds and
// several at once. Each good job comes with a mishap. Every proof is verified here, against its own request. After
// each round the keys are evicted, and the idle daemon must hold no more than it did after the first rounds.
// In every second round nobody reads its log. Last, a daemon on two pretended cards proves PoSts while one card hangs.
//
// The keys are files, as a provider's are. Unless the flags have --params, they are made in a temporary folder.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <map>
#include <random>
#include <shared_mutex>
#include <thread>

#include "filecoin/key_folder.hpp"
#include "filecoin/synthetic.hpp"
#include "filecoin/task.hpp"
#include "groth16/test_key.hpp"
#include "groth16/verifier.hpp"
#include "machine/hardware.hpp"
#include "server/curio/client.hpp"
#include "server/curio/wire.hpp"
#include "service/replay.hpp"
#include "service/submission.hpp"
#include "support/metric_values.hpp"
#include "support/process.hpp"

namespace filprove::server {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using filecoin::CircuitId;
using filecoin::Request;
using test::kMemoryBytes;
using Result = pb::AwaitProofResponse;
using Strings = std::vector<std::string>;

constexpr size_t kRounds = 8, kWarmRounds = 2, kCallers = 4;
constexpr auto kPatience = 10min;

// What the idle daemon may gain. gRPC's pool of threads, and malloc's arenas with it, follow the load.
struct Gauge {
  std::string_view metric;
  double slack;
};
constexpr std::array kGauges{Gauge{"process_resident_memory_bytes", 64 * kMiB}, Gauge{"process_threads", 8},
                             Gauge{"process_open_fds", 2}};
using Reading = std::array<double, kGauges.size()>;

void wait_until(std::string_view what, const std::function<bool()>& holds) {
  for (const auto limit = Clock::now() + kPatience; !holds(); std::this_thread::sleep_for(2ms)) {
    if (Clock::now() > limit) fail(Fault::internal, "it never came true that {}", what);
  }
}

pb::ProveRequest prove_message(const Request& request) {
  pb::ProveRequest message;
  *message.mutable_submit() = to_message(request, "one-id-for-all");
  return message;
}

Strings own_environment() {
  Strings variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  return variables;
}

void generate_key(const std::string& program, CircuitId circuit, const std::string& folder) {
  test::Process generator(program, {"params", "generate", circuit.name(), "--params", folder}, own_environment());
  if (generator.wait() != 0) fail(Fault::internal, "no key for {} was made:\n{}", circuit.name(), generator.log());
}

// A pipe for the daemon's standard error, whose reader can be told to stop.
class Log {
 public:
  explicit Log(const fs::path& path)
      : pipe_((::mkfifo(path.c_str(), 0600), ::open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)), path.string()) {}

  void block(bool is_blocked) {
    const std::lock_guard lock(mutex_);
    is_blocked_ = is_blocked;
    while (is_blocked && ::write(pipe_.descriptor(), "\0", 1) == 1) continue;
  }

  std::string text() const {
    const std::lock_guard lock(mutex_);
    return text_;
  }

 private:
  void read(const std::stop_token& stop) {
    for (std::array<char, 65536> piece{}; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
      const std::lock_guard lock(mutex_);
      const ssize_t size =
          is_blocked_ ? 0 : std::max<ssize_t>(::read(pipe_.descriptor(), piece.data(), piece.size()), 0);
      std::remove_copy(piece.begin(), piece.begin() + size, std::back_inserter(text_), '\0');
    }
  }

  const File pipe_;
  mutable std::mutex mutex_;
  bool is_blocked_ = false;
  std::string text_;
  std::jthread reader_{[this](const std::stop_token& stop) { read(stop); }};
};

class Soak {
 public:
  // The daemon gets a folder of links to the keys, which may be removed.
  Soak(std::string program, const fs::path& keys, const Strings& flags, std::string_view config)
      : program_(std::move(program)), real_keys_{fs::absolute(keys)}, daemon_(start_daemon(flags, config)) {
    wait_until("the daemon started", [&] {
      const std::string log = log_.text();
      if (log.find("error: ") != std::string::npos) fail(Fault::internal, "the daemon did not start:\n{}", log);
      return log.find("readiness: ") != std::string::npos;
    });
  }

  // WinningPoSt's lane is on the card that hangs, and no PoSt may be lost.
  void run_with_a_hung_card() {
    test::spill(folder_ / "gpu0.hangs", "");
    const std::array posts{CircuitId::parse("winning-2k"), CircuitId::parse("wpost-2k")};
    for (const CircuitId circuit : posts) know_key(circuit);
    ThreadPool(kCallers).for_each(kCallers, [&](size_t seed) {
      const CircuitId circuit = posts[seed % posts.size()];
      prove(circuit, filecoin::synthetic_request(circuit, {.seed = seed}, pool_), seed);
    });
    if (metric("filprove_lane_retired", R"("gpu0")") != 1 || metric("filprove_lane_retired", R"("gpu1")") != 0) {
      fail(Fault::internal, "the watchdog did not give up the card that hung, and that alone");
    }
    if (daemon_.end(SIGTERM) != 0) fail(Fault::internal, "the daemon did not end well beside a hung card");
    fmt::println("a card hung: {} valid PoSts, and none lost", proved_.load());
  }

  void run(const std::map<CircuitId, size_t>& counts) {
    for (const auto& [circuit, count] : counts) know_key(circuit);
    Reading warm{}, most{};
    for (size_t round = 0; round < kRounds; ++round) {
      log_.block(round % 2 == 1);
      run_round(counts, round);
      log_.block(false);
      const Reading now = read_when_idle();
      fmt::println("round {}: {} proofs, {} keys evicted; idle with {} MiB of RAM, {} threads, {} descriptors",
                   round + 1, proved_.load(), evicted_.load(), uint64_t(now[0]) / kMiB, now[1], now[2]);
      std::fflush(stdout);
      for (size_t i = 0; i < kGauges.size(); ++i) {
        most[i] = std::max(most[i], now[i]);
      }
      if (round < kWarmRounds) warm = most;
    }
    for (size_t i = 0; i < kGauges.size(); ++i) {
      if (most[i] > warm[i] + kGauges[i].slack)
        fail(Fault::internal, "{} grew from {} to {}", kGauges[i].metric, warm[i], most[i]);
    }
    const double failed = metric("cuzk_proofs_failed_total"), cancelled = metric("filprove_proofs_cancelled_total");
    if (failed != double(spoiled_)) fail(Fault::internal, "{} jobs failed, but {} were bad", failed, spoiled_.load());
    if (daemon_.end(SIGTERM) != 0) fail(Fault::internal, "the daemon did not end well");
    fmt::println("soak passed: {} valid proofs, {} bad inputs refused, {} jobs stopped", proved_.load(), failed,
                 cancelled);
  }

  std::string daemon_log() const { return log_.text(); }

 private:
  test::Process start_daemon(Strings flags, std::string_view config) const {
    fs::create_directory(links_.path);
    for (const fs::path& file : fs::directory_iterator(real_keys_.path)) {
      fs::create_symlink(file, links_.path / file.filename());
    }
    test::spill(folder_ / "cuzk.toml",
                fmt::format("replay.dir = '{}'\nreplay.max_size = '16MiB'\n{}", (folder_ / "failed").string(), config));
    flags.insert(flags.begin(), {"-c", R"(exec "$@" 2>"$0")", folder_ / "log", program_, "serve", "--test-keys", "-c",
                                 folder_ / "cuzk.toml", "-l", address_.text(), "--params", links_.path});
    Strings environment = own_environment();
    environment.push_back("RIGGED=" + folder_.path().string());
    return {"/bin/sh", flags, environment};
  }

  void know_key(CircuitId circuit) {
    keys_.emplace(circuit, groth16::test_verifying_key(*filecoin::circuit(circuit), pool_));
    key_files_.try_emplace(circuit);
  }

  // What does not divide goes to the first rounds, so that they meet every circuit.
  void run_round(const std::map<CircuitId, size_t>& counts, size_t round) {
    std::vector<CircuitId> jobs;
    for (const auto& [circuit, count] : counts)
      jobs.insert(jobs.end(), (count + kRounds - 1 - round) / kRounds, circuit);
    std::ranges::shuffle(jobs, std::mt19937(round));
    ThreadPool(kCallers).for_each(jobs.size(), [&](size_t i) { run_job(jobs[i], begun_ + i); });
    begun_ += jobs.size();
  }

  void run_job(CircuitId circuit, uint64_t seed) {
    constexpr std::array kMishaps{&Soak::cancel, &Soak::spoil,         &Soak::disconnect,
                                  &Soak::evict,  &Soak::pass_deadline, &Soak::hang_up};
    const Request request = filecoin::synthetic_request(circuit, {.seed = seed}, pool_);
    if (seed % 7 == 0 && service::is_post(circuit.kind)) lose_key(circuit, request, seed);
    const std::shared_lock needs_the_file(key_files_.at(circuit));
    (this->*kMishaps[seed % kMishaps.size()])(request, seed);
    prove(circuit, request, seed);
  }

  void prove(CircuitId circuit, const Request& request, uint64_t seed) {
    const Result result = client_.call<pb::ProveResponse>("Prove", prove_message(request)).result();
    const auto task = filecoin::decode(request, pool_);
    const ByteView proof = as_bytes(result.proof());
    constexpr size_t kEach = groth16::ProofView::extent;
    bool valid = result.status() == Result::COMPLETED && proof.size() == task->partitions() * kEach;
    for (size_t k = 0; valid && k < task->partitions(); ++k) {
      valid = verify(keys_.at(circuit), task->public_inputs(k), proof.subspan(k * kEach).first<kEach>()) ==
              groth16::Verdict::valid;
    }
    if (!valid)
      fail(Fault::internal, "{} of seed {} has no valid proof: {}", circuit.name(), seed, result.error_message());
    ++proved_;
  }

  // Mishaps. Those that stop a job send the request that follows them, as Curio's next attempt would.

  static std::chrono::milliseconds delay(uint64_t seed) { return std::chrono::milliseconds(5 + seed * 37 % 100); }

  void cancel(const Request& request, uint64_t seed) {
    pb::CancelProofRequest message;
    message.set_job_id(client_.call<pb::SubmitProofResponse>("SubmitProof", to_message(request, "cancelled")).job_id());
    std::this_thread::sleep_for(delay(seed));
    client_.call<pb::CancelProofResponse>("CancelProof", message);
  }

  void pass_deadline(const Request& request, uint64_t seed) {
    pb::ProveResponse response;
    const CallStatus status = client_.try_call("Prove", prove_message(request), response, {.deadline = delay(seed)});
    if (status.code == Code::unavailable) fail(Fault::internal, "the daemon is gone: {}", status.reason);
  }

  // The client is a process, and is killed.
  void disconnect(const Request& request, uint64_t seed) {
    const std::filesystem::path file = folder_ / std::to_string(seed);
    service::write_replay(file, request, "");
    const test::Process client(program_, {"replay", file, "--server", address_.text()}, own_environment());
    std::this_thread::sleep_for(100ms + delay(seed));
  }

  void hang_up(const Request& /*request*/, uint64_t /*seed*/) { daemon_.signal(SIGHUP); }

  // The file is removed, is there but empty as a copy begins, and is whole again. Readiness must follow, and a call
  // that comes meanwhile must be proved. Jobs of other circuits go on meanwhile.
  void lose_key(CircuitId circuit, const Request& request, uint64_t seed) {
    const std::unique_lock lock(key_files_.at(circuit));
    const auto is_unable = [&] { return metric("filprove_circuit_readiness", circuit.name()) == 0; };
    const fs::path link = links_.params_path(circuit);
    fs::remove(link);
    test::spill(link, "");
    wait_until("the key was missed", [&] {
      evict_key(circuit);
      return is_unable() && !is_loaded(circuit);
    });
    const std::string label(names(circuit.kind).label);
    std::future<void> held = std::async(std::launch::async, [&] { prove(circuit, request, seed); });
    wait_until("the call was held", [&] { return metric("filprove_held_calls", label) == 1; });
    ++spoiled_;
    fs::remove(link);
    fs::create_symlink(real_keys_.params_path(circuit), link);
    wait_until("the key was found again", [&] { return !is_unable(); });
    held.get();
  }

  bool is_loaded(CircuitId circuit) const {
    const auto status = client_.call<pb::GetStatusResponse>("GetStatus", pb::GetStatusRequest());
    return std::ranges::any_of(status.loaded_srs(),
                               [&](const auto& key) { return key.circuit_id() == circuit.name(); });
  }

  void spoil(const Request& good, uint64_t seed) {
    Request request = good;
    if (seed / 6 % 2 == 0) {
      request.vanilla[0].resize(request.vanilla[0].size() / 2);
    } else {
      ++request.miner;
      for (Bytes* value : {&request.randomness, &request.comm_r_new}) {
        if (!value->empty()) value->front() ^= 1;
      }
    }
    const Result result = client_.call<pb::ProveResponse>("Prove", prove_message(request)).result();
    if (result.status() != Result::FAILED) fail(Fault::internal, "the bad input of seed {} did not fail", seed);
    ++spoiled_;
  }

  void evict(const Request& /*request*/, uint64_t seed) {
    evict_key(std::next(keys_.begin(), seed / 6 % keys_.size())->first);
  }

  void evict_key(CircuitId circuit) {
    pb::EvictSrsRequest message;
    message.set_circuit_id(circuit.name());
    if (client_.call<pb::EvictSrsResponse>("EvictSRS", message).freed_bytes() != 0) ++evicted_;
  }

  double metric(std::string_view name, std::string_view label = "") const {
    const auto response = client_.call<pb::GetMetricsResponse>("GetMetrics", pb::GetMetricsRequest());
    return test::metric_values(response.prometheus_text(), name, label).at(0);
  }

  Reading read_when_idle() {
    wait_until("the daemon held no request, witness or key", [&] {
      const auto status = client_.call<pb::GetStatusResponse>("GetStatus", pb::GetStatusRequest());
      for (const pb::SRSStatus& key : status.loaded_srs()) evict_key(CircuitId::parse(key.circuit_id()));
      return status.loaded_srs().empty() && metric(kMemoryBytes, "requests") == 0 &&
             metric(kMemoryBytes, "witnesses") == 0;
    });
    Reading reading{};
    std::ranges::transform(kGauges, reading.begin(), [&](const Gauge& gauge) { return metric(gauge.metric); });
    return reading;
  }

  const std::string program_;
  const test::TempDir folder_;
  const Address address_{.path = folder_ / "cuzk.sock"};
  const filecoin::KeyFolder real_keys_, links_{folder_ / "keys"};
  Log log_{folder_ / "log"};
  test::Process daemon_;
  const Client client_{address_};
  ThreadPool pool_{machine::HardwareOptions().pool_size()};
  std::map<CircuitId, groth16::VerifyingKey> keys_;
  std::map<CircuitId, std::shared_mutex> key_files_;
  uint64_t begun_ = 0;
  std::atomic<size_t> proved_ = 0, spoiled_ = 0, evicted_ = 0;
};

void show_log_on_failure(const Soak& soak, const std::function<void()>& run) {
  try {
    run();
  } catch (const std::exception&) {
    const std::string log = soak.daemon_log();
    fmt::println(stderr, "The end of the daemon's log:\n{}",
                 log.substr(log.size() - std::min<size_t>(log.size(), 4000)));
    throw;
  }
}

int soak(const Strings& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes - arguments.begin() < 2) fail(Fault::usage, "usage: soak FILPROVE ID=COUNT... [-- FLAGS OF SERVE]");
  std::map<CircuitId, size_t> counts;
  for (const std::string& word : std::span(arguments.begin() + 1, dashes)) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) fail(Fault::usage, "{} is not ID=COUNT", word);
    counts[CircuitId::parse(word.substr(0, equals))] = std::stoul(word.substr(equals + 1));
  }

  Strings flags(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  const test::TempDir scratch;
  fs::path keys = scratch.path();
  if (const auto named = std::ranges::find(flags, "--params"); flags.end() - named >= 2) {
    keys = named[1];
    flags.erase(named, named + 2);
  } else {
    for (const auto& [circuit, count] : counts) generate_key(arguments[0], circuit, keys);
  }

  Soak soak(arguments[0], keys, flags, "readiness.rehearsal_interval = '1h'");
  show_log_on_failure(soak, [&] { soak.run(counts); });

  const fs::path rigged = fs::canonical("/proc/self/exe").parent_path().parent_path() / "rigged/rigged";
  if (!fs::exists(rigged)) {
    fmt::println("skipped the hung card: there is no {}", rigged.string());
    return 0;
  }
  Soak hung(rigged, keys, {}, "readiness.rehearsal_interval = 0\nreadiness.step_timeout = '20s'");
  show_log_on_failure(hung, [&] { hung.run_with_a_hung_card(); });
  return 0;
}

}  // namespace
}  // namespace filprove::server

int main(int argc, char** argv) {
  try {
    return filprove::server::soak({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
