// filprove serve
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/daemon_flags.hpp"
#include "server/daemon.hpp"

namespace filprove::cli {
namespace {

using server::Config;
using server::Listener;

struct ServeFlags : DaemonFlags {
  std::optional<server::Address> listen;
  std::optional<log::Level> log_level;
  bool timing = false;
  std::optional<std::filesystem::path> trace;
};

// The first SIGTERM or SIGINT ends wait(), and so does give_up(). A second signal ends the process.
class Stop {
 public:
  static void install() {
    ::sem_init(&received, 0, 0);
    struct sigaction action{};
    action.sa_handler = hear;
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGTERM, SIGINT}) ::sigaction(signal, &action, nullptr);
    std::signal(SIGPIPE, SIG_IGN);  // a log reader that goes away must not take the daemon with it
  }

  static void wait() {
    while (::sem_wait(&received) != 0) continue;
  }

  static void give_up() {
    given_up.test_and_set();
    ::sem_post(&received);
  }
  static bool has_given_up() { return given_up.test(); }

 private:
  static void hear(int signal) {
    if (heard.test_and_set()) ::_exit(128 + signal);
    ::sem_post(&received);
  }

  static inline sem_t received;
  static inline std::atomic_flag heard, given_up;
};

// RUST_LOG is often set for the provider's other programs, so one that we cannot read is no error.
void set_up_log(const ServeFlags& flags, const Config& config) {
  log::set_format(config.log_format);
  log::set_level(flags.log_level.value_or(config.log_level));
  try {
    const char* filter = std::getenv("RUST_LOG");
    if (const auto level = server::parse_log_filter(filter == nullptr ? "" : filter)) log::set_level(*level);
  } catch (const Error& error) {
    log::warn("RUST_LOG is ignored: {}", error.what());
  }
  for (const std::string& note : config.notes) log::info("{}", note);
  for (const std::string& warning : config.warnings) log::warn("{}", warning);
}

void warn_if_open(const Listener& listener, const Config& config, std::string_view danger, std::string_view remedy) {
  const server::Address address = listener.address();
  if (address.is_unix() || server::is_loopback(address.host) || !config.allowed_networks.empty()) return;
  log::warn("NO ACCESS CONTROL on {}: anyone who can reach it can {}. Set {}", address.text(), danger, remedy);
}

std::optional<Listener> listen_for_status(const Config& config) {
  if (!config.status_listen) return {};
  Listener listener = Listener::bind(*config.status_listen);
  log::info("status page on {}", listener.address().text());
  warn_if_open(listener, config, "read job ids, request ids and errors", "access.allowed_networks");
  return listener;
}

std::vector<Listener> listen(const server::Address& address, const Config& config) {
  std::vector<Listener> listeners = Listener::from_systemd();
  const bool inherited = !listeners.empty();
  if (!inherited) listeners.push_back(Listener::bind(address));
  for (const Listener& listener : listeners) {
    log::info("listening on {}{}{}", listener.address().text(), inherited ? ", a socket from systemd" : "",
              config.tls.certificate && !listener.address().is_unix() ? ", with TLS" : "");
    if (config.tls.authority) continue;
    warn_if_open(listener, config, "occupy the cards, cancel jobs and evict keys",
                 "access.allowed_networks, or access.tls_client_ca behind a proxy");
  }
  return listeners;
}

machine::Hardware open_hardware(const machine::HardwareOptions& options) {
  machine::Hardware hardware = machine::Hardware::open(options);
  for (const machine::Device& lane : hardware.lanes) log::info("lane {}: {}", lane.name, lane.backend->name());
  return hardware;
}

filecoin::EngineOptions engine_options(const ServeFlags& flags, const Config& config) {
  filecoin::EngineOptions options = flags.engine_options(config);
  options.on_no_lane_left = Stop::give_up;
  return options;
}

service::Journal::TimingLines timing_lines(const ServeFlags& flags, const Config& config) {
  using enum service::Journal::TimingLines;
  if (!flags.timing) return none;
  return config.log_format == log::Format::json ? logged : bare;
}

service::Options service_options(const ServeFlags& flags, const Config& config) {
  return {
      .engine = engine_options(flags, config),
      .limits = {.queue_bytes = config.max_queue_size, .result_ttl = config.result_ttl},
      .journal = {.timing_lines = timing_lines(flags, config),
                  .trace = flags.trace,
                  .replay_folder = config.replay_dir ? config.replay_dir : service::ReplayFolder::default_path(),
                  .replay_bytes = config.replay_max_size},
      .preload = config.preload,
  };
}

int serve(const ServeFlags& flags) {
  Stop::install();
  const Config config = Config::load(flags.config);
  set_up_log(flags, config);

  // Before anything slow: from here on, callers wait instead of being refused.
  std::vector<Listener> listeners = listen(flags.listen.value_or(config.listen), config);
  std::optional<Listener> status_listener = listen_for_status(config);

  const server::Daemon::Options options{service_options(flags, config), config.allowed_networks, config.tls.read()};
  log::info("keys from {}; memory budget {}", options.engine.keys.path.string(),
            format_size(options.engine.memory_budget));
  if (flags.keys.test_keys) log::warn("--test-keys: the chain rejects proofs made under a test key");
  server::Daemon daemon(std::move(listeners), options, open_hardware(flags.hardware_options(config)),
                        std::move(status_listener));

  Stop::wait();
  log::info("finishing the calls received so far; a second signal exits at once");
  daemon.drain();
  log::info("every call is answered");
  if (Stop::has_given_up()) fail(Fault::device, "no card is left in service; a restart may bring one back");
  return 0;
}

}  // namespace

void add_serve(Command& program) {
  Command command = program.subcommand("serve", "Run the proving daemon that Curio calls");
  const auto flags = std::make_shared<ServeFlags>();
  flags->declare(command);
  command.option("-l,--listen", "ADDR", "unix://PATH or HOST:PORT, in place of the config's",
                 [flags](const std::string& text) { flags->listen = server::Address::parse(text); });
  command.option("--log-level", "LEVEL", "A level, or a filter such as info,h2=warn; RUST_LOG overrides it",
                 [flags](const std::string& text) { flags->log_level = server::parse_log_filter(text); });
  command.flag("--timing", "Print CUZK_TIMING lines for each job and partition", flags->timing);
  command.option("--trace", "FILE", "Write a waterfall of the jobs, which Perfetto opens", flags->trace);
  command.footer(
      "With --test-keys, a key that has no file is made in memory.\n"
      "SIGTERM finishes the calls received so far, and exits. A second signal exits at once.\n"
      "Under the name cuzk, the program is this command.");
  command.action([flags] { return serve(*flags); });
}

}  // namespace filprove::cli
