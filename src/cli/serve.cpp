// filprove serve
#include "cli/serve.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "base/links.hpp"
#include "base/log.hpp"
#include "base/log_queue.hpp"
#include "cli/commands.hpp"
#include "cli/daemon_flags.hpp"
#include "server/daemon.hpp"
#include "service/version.hpp"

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

// What the main thread waits for. The first SIGTERM or SIGINT stops the daemon, and so does give_up(). A second ends
// the process.
class Signals {
 public:
  static void install() {
    ::sem_init(&received, 0, 0);
    struct sigaction action{};
    action.sa_handler = hear;
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) ::sigaction(signal, &action, nullptr);
    std::signal(SIGPIPE, SIG_IGN);  // a log reader that goes away must not take the daemon with it
  }

  // True for SIGHUP, and false once the daemon is to stop.
  static bool wait_for_hang_up() {
    while (::sem_wait(&received) != 0) continue;
    return !told_to_stop.test() && !given_up.test();
  }

  static void give_up() {
    given_up.test_and_set();
    ::sem_post(&received);
  }
  static bool has_given_up() { return given_up.test(); }

 private:
  static void hear(int signal) {
    if (signal != SIGHUP && told_to_stop.test_and_set()) ::_exit(128 + signal);
    ::sem_post(&received);
  }

  static inline sem_t received;
  static inline std::atomic_flag told_to_stop, given_up;
};

// RUST_LOG is often set for the provider's other programs, so one that we cannot read is no error.
void set_up_log(const ServeFlags& flags, const Config& config) {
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

struct Ports {
  std::vector<server::Address> calls;
  std::optional<server::Address> status;
};

void warn_if_open(const Ports& ports, const Config& config) {
  for (const server::Address& address : ports.calls) {
    if (!config.is_open_at(address) || config.tls.authority) continue;
    log::warn(
        "NO ACCESS CONTROL on {}: anyone who can reach it can occupy the cards, cancel jobs and evict keys. Set "
        "access.allowed_networks, or access.tls_client_ca behind a proxy",
        address.text());
  }
  if (!ports.status || !config.is_open_at(*ports.status)) return;
  log::warn(
      "NO ACCESS CONTROL on {}: anyone who can reach it can read job ids, request ids and errors. Set "
      "access.allowed_networks",
      ports.status->text());
}

std::optional<Listener> listen_for_status(const Config& config, Ports& ports) {
  if (!config.status_listen) return {};
  Listener listener = Listener::bind(*config.status_listen);
  log::info("status page on {}", ports.status.emplace(listener.address()).text());
  return listener;
}

std::optional<server::lotus::Premises> listen_for_lotus(const Config& config) {
  if (!config.lotus) return {};
  server::lotus::Premises premises = server::lotus::Premises::open(*config.lotus);
  log::info("Lotus workers on {}", premises.listener.address().text());
  return premises;
}

std::vector<Listener> listen(const ServeFlags& flags, const Config& config, Ports& ports) {
  const server::Address address = flags.listen.value_or(config.listen);
  std::vector<Listener> listeners = Listener::from_systemd();
  const bool inherited = !listeners.empty();
  try {
    if (!inherited) listeners.push_back(Listener::bind(address));
  } catch (const Error& error) {
    if (flags.listen || !config.can_do_without_listen()) throw;
    log::warn("only Lotus is served, and `filprove status` needs daemon.listen: {}", error.what());
  }
  for (const Listener& listener : listeners) {
    log::info("listening on {}{}{}", ports.calls.emplace_back(listener.address()).text(),
              inherited ? ", a socket from systemd" : "",
              config.tls.certificate && !listener.address().is_unix() ? ", with TLS" : "");
  }
  if (const auto unused = inherited ? find_unused(address, ports.calls) : std::nullopt) {
    log::warn("{}. {}", unused->text, unused->mend);
  }
  return listeners;
}

machine::Hardware open_hardware(machine::HardwareOptions options, const OpenHardware& open) {
  options.outlives_its_cards = true;
  machine::Hardware hardware = open(options);
  for (const machine::Device& lane : hardware.lanes) {
    log::info("lane {}: {}{}{}", lane.name, lane.backend->name(), lane.identity.empty() ? "" : ", ", lane.identity);
  }
  return hardware;
}

filecoin::EngineOptions engine_options(const ServeFlags& flags, const Config& config) {
  filecoin::EngineOptions options = flags.engine_options(config);
  options.on_no_lane_left = Signals::give_up;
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
      .required = config.required,
      .market_priority = config.sold_proofs_wait ? engine::Priority::low : engine::Priority::critical,
      .rehearsal_interval = config.rehearsal_interval,
      .step_timeout = config.step_timeout,
  };
}

// All that can fail comes before the first change. A file that has gone would mean the defaults, and so an open port.
void read_config_again(const ServeFlags& flags, const Config& at_start, const Ports& ports, server::Daemon& daemon) {
  try {
    if (!std::filesystem::exists(flags.config())) fail(Fault::usage, "{}", why_absent(flags.config()));
    const Config config = Config::load(flags.config());
    daemon.change_access(config.allowed_networks, config.tls.read());
    set_up_log(flags, config);
    warn_if_open(ports, config);
    for (const std::string& key : at_start.keys_needing_restart(config)) log::warn("{} needs a restart to change", key);
    log::info("read {} again: access, TLS and the log level are as it says", flags.config().string());
  } catch (const std::exception& error) {
    log::error("nothing has changed, because the config cannot be read again: {}", error.what());
  }
}

int serve(const ServeFlags& flags, const OpenHardware& open) {
  Signals::install();
  log::write_in_background();
  const std::shared_ptr<void> flushes_at_the_end(nullptr, [](void*) { log::flush(); });
  const Config config = Config::load(flags.config());
  log::set_format(config.log_format);
  set_up_log(flags, config);

  // Before anything slow: from here on, callers wait instead of being refused.
  Ports ports;
  std::vector<Listener> listeners = listen(flags, config, ports);
  std::optional<Listener> status_listener = listen_for_status(config, ports);
  std::optional<server::lotus::Premises> lotus = listen_for_lotus(config);
  warn_if_open(ports, config);

  const server::Daemon::Options options{service_options(flags, config), config.allowed_networks, config.tls.read()};
  log::info("filprove {}; keys from {}; memory budget {}", service::version(), options.engine.keys.path.string(),
            format_size(options.engine.memory_budget));
  if (flags.keys.test_keys) log::warn("--test-keys: the chain rejects proofs made under a test key");
  server::Daemon daemon(std::move(listeners), options, open_hardware(flags.hardware_options(config), open),
                        std::move(status_listener), std::move(lotus));

  while (Signals::wait_for_hang_up()) read_config_again(flags, config, ports, daemon);
  log::info("finishing the calls received so far; a second signal exits at once");
  daemon.drain();
  log::info("every call is answered");
  const int status = Signals::has_given_up() ? 1 : 0;
  if (status != 0) log::error("no card is left in service; a restart may bring one back");
  if (!daemon.service().may_hang()) return status;
  log::flush();
  ::_exit(status);
}

}  // namespace

void add_serve(Command& program) {
  add_serve(program, [](const machine::HardwareOptions& options) { return machine::Hardware::open(options); });
}

void add_serve(Command& program, const OpenHardware& open) {
  Command command = program.subcommand("serve", "Run the proving daemon, for Curio, Lotus or Venus");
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
      "SIGHUP reads access, the TLS files and the log level from the config again.\n"
      "Under the name cuzk, the program is this command.");
  command.action([flags, open] { return serve(*flags, open); });
}

}  // namespace filprove::cli
