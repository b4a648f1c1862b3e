// filprove serve
#include "cli/serve.hpp"

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/log.hpp"
#include "base/log_queue.hpp"
#include "cli/commands.hpp"
#include "cli/daemon_options.hpp"
#include "cli/prover_signals.hpp"
#include "cli/setting_flags.hpp"
#include "server/daemon.hpp"
#include "server/kernel_fallback.hpp"
#include "server/supervisor.hpp"
#include "service/state_folder.hpp"
#include "service/version.hpp"

namespace filprove::cli {
namespace {

using server::Listener;
using settings::Config;

struct ServeFlags {
  SettingFlags settings;
  bool timing = false;
  std::optional<std::filesystem::path> trace;
};

// What SIGHUP can change. The supervisor keeps it up to date, so that a prover that it restarts has the access list of
// the one before, whatever has become of the files since.
struct LiveSettings {
  LiveSettings(const ServeFlags& flags, settings::ConfigFile its_file)
      : file(std::move(its_file)), config(file.resolve(flags.settings.arguments())), tls(read_tls(config)) {}

  LiveSettings read_again(const ServeFlags& flags) const {
    return {flags, file.load_again(flags.settings.config_path())};
  }

  settings::ConfigFile file;
  Config config;
  std::optional<server::Tls> tls;
};

void set_up_log(const Config& config) {
  log::set_level(config.log_level);
  for (const std::string& note : config.notes) log::info("{}", note);
  for (const std::string& variable : config.overruled) log::warn("{}", variable);
  for (const std::string& warning : config.warnings) log::warn("{}", warning);
}

// The supervisor opens them before anything slow. From then on, callers wait instead of being refused.
struct Sockets {
  std::vector<Listener> calls;
  bool are_from_systemd = false;
  std::string why_only_lotus;
  std::optional<Listener> status;
  std::optional<server::lotus::Resources> lotus;
};

// The prover of a daemon that was killed holds its sockets for a moment longer.
void wait_until_free(const std::vector<Address>& addresses) {
  const auto is_taken = [](const Address& address) {
    try {
      return Listener::is_taken(address);
    } catch (const Error&) {
      return false;  // Binding it will say what is wrong.
    }
  };
  const Clock::time_point limit = Clock::now() + std::chrono::seconds(2);
  while (std::ranges::any_of(addresses, is_taken) && Clock::now() < limit) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

Sockets open_sockets(const Config& config) {
  const Address address = config.listen;
  Sockets sockets{Listener::from_systemd()};
  sockets.are_from_systemd = !sockets.calls.empty();

  std::vector<Address> own;
  if (!sockets.are_from_systemd) own.push_back(address);
  if (config.status_listen) own.push_back(*config.status_listen);
  if (config.lotus.is_on()) own.push_back(config.lotus.listen);
  wait_until_free(own);

  try {
    if (!sockets.are_from_systemd) sockets.calls.push_back(Listener::bind(address));
  } catch (const Error& error) {
    if (config.needs_listen) throw;
    sockets.why_only_lotus = error.what();
  }
  if (config.status_listen) sockets.status.emplace(Listener::bind(*config.status_listen));
  if (config.lotus.is_on())
    sockets.lotus.emplace(server::lotus::Resources::open(server::lotus::Settings::from(config.lotus)));
  return sockets;
}

void announce(const Sockets& sockets, const Config& config) {
  std::vector<Address> calls;
  if (!sockets.why_only_lotus.empty()) {
    log::warn("only Lotus is served, and `filprove status` needs daemon.listen: {}", sockets.why_only_lotus);
  }
  for (const Listener& listener : sockets.calls) {
    log::info("listening on {}{}{}", calls.emplace_back(listener.address()).text(),
              sockets.are_from_systemd ? ", a socket from systemd" : "",
              config.tls_certificate && !listener.address().is_unix() ? ", with TLS" : "");
  }
  const Address wanted = config.listen;
  if (const auto unused = sockets.are_from_systemd ? find_unused(wanted, calls) : std::nullopt) {
    log::warn("{}. {}", unused->text, unused->mend);
  }
  if (sockets.status) log::info("status page on {}", sockets.status->address().text());
  if (sockets.lotus) log::info("Lotus workers on {}", sockets.lotus->listener.address().text());
}

machine::Hardware open_hardware(machine::HardwareOptions options, const OpenHardware& open,
                                server::KernelFallback& fallback) {
  const std::string plain = groth16::Backend::kPlainKernels;
  options.outlives_its_cards = true;
  if (fallback.concern()) options.kernels = cuda::KernelChoice::parse(plain);
  machine::Hardware hardware = open(options);
  fallback.note_start(!hardware.is_cpu() && !(options.kernels && options.kernels->text() == plain));
  for (const machine::Device& lane : hardware.lanes) {
    log::info("lane {}: {}{}{}", lane.name, lane.backend->name(), lane.identity.empty() ? "" : ", ", lane.identity);
  }
  return hardware;
}

filecoin::EngineOptions engine_options(const Config& config) {
  filecoin::EngineOptions options = daemon_engine_options(config);
  options.on_no_lane_left = prover_signals::give_up;
  return options;
}

service::Journal::TimingLines timing_lines(const ServeFlags& flags, const Config& config) {
  using enum service::Journal::TimingLines;
  if (!flags.timing) return none;
  return config.log_format == log::Format::json ? logged : bare;
}

service::Options service_options(const ServeFlags& flags, const Config& config) {
  return {
      .engine = engine_options(config),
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

// All that can fail comes before the first change.
void read_config_again(const ServeFlags& flags, const LiveSettings& at_start, LiveSettings& live,
                       server::Daemon& daemon) {
  try {
    live = live.read_again(flags);
    daemon.change_access(live.config.allowed_networks, live.tls);
    set_up_log(live.config);
    for (const std::string_view key : at_start.file.keys_needing_restart(live.file))
      log::warn("{} needs a restart to change", key);
    log::info("read {} again, and reloaded the access list, the TLS files and the log level",
              flags.settings.config_path().string());
  } catch (const std::exception& error) {
    log::error("nothing has changed, because the config cannot be read again: {}", error.what());
  }
}

void hold_window_posts(const service::Service& service, std::chrono::minutes time) {
  const auto must_wait = [&, until = Clock::now() + time] {
    return Clock::now() < until && !prover_signals::is_told_to_stop() &&
           service.has_call_to_hold(filecoin::Kind::window_post);
  };
  if (!must_wait()) return;
  log::error(
      "the prover has lost its GPUs again, and each restart costs a WindowPoSt one of Curio's five attempts, so it "
      "restarts in {} minutes",
      time.count());
  while (must_wait()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

// Closing a GPU or a file may never return, and callers are waiting for the next prover. The replay files need 2 s.
void exit_soon(int status) {
  std::thread([status] {
    std::this_thread::sleep_for(std::chrono::seconds(2));
    log::flush();
    ::_exit(status);
  }).detach();
}

int run_prover(const ServeFlags& flags, const LiveSettings& at_start, LiveSettings live, Sockets sockets,
               const server::Restarts& restarts, server::KernelFallback& fallback, const OpenHardware& open) {
  const Config& config = at_start.config;
  const Clock::time_point started = Clock::now();
  prover_signals::install();
  log::write_in_background();
  const absl::Cleanup flushes_at_the_end = log::flush;
  set_up_log(live.config);
  if (restarts.last()) log::error("restart {}: the last prover {}", restarts.count(), restarts.last()->text());
  announce(sockets, live.config);

  server::Daemon::Options options{service_options(flags, config), live.config.allowed_networks, live.tls};
  options.restarts = restarts.count();
  log::info("filprove {}; keys from {}; memory budget {}", service::version(), options.engine.keys.path.string(),
            format_size(options.engine.memory_budget));
  if (config.test_keys) log::warn("--test-keys: the chain rejects proofs made under a test key");
  server::Daemon daemon(std::move(sockets.calls), options, open_hardware(config.hardware, open, fallback),
                        std::move(sockets.status), std::move(sockets.lotus));
  if (const auto concern = fallback.concern()) daemon.service().report("kernels", {*concern});
  const auto note_kernels = [&] { fallback.note_kernels(daemon.service().engine().status().lanes); };
  const service::Ticker notes_kernels(std::chrono::seconds(1), note_kernels);

  while (prover_signals::wait_for_hang_up()) read_config_again(flags, at_start, live, daemon);
  hold_window_posts(daemon.service(), restarts.time_to_hold(Clock::now() - started));
  log::info("finishing the calls received so far{}",
            prover_signals::is_told_to_stop() ? "; a second signal exits at once" : "");
  daemon.drain();
  note_kernels();
  log::info("every call is answered");
  const int status = prover_signals::has_given_up() ? server::kNoGpuLeft : 0;
  if (status != 0) log::error("no GPU is left in service; a restart may bring one back");
  exit_soon(status);
  return status;
}

int serve(const ServeFlags& flags, const OpenHardware& open) {
  const LiveSettings at_start(flags, settings::ConfigFile::load(flags.settings.config_path()));
  log::set_format(at_start.config.log_format);
  LiveSettings live = at_start;
  const server::Supervisor supervisor;
  std::optional<Sockets> sockets = open_sockets(at_start.config);

  server::KernelFallback fallback(service::state_folder());
  const auto keep_new_settings = [&] {
    try {
      live = live.read_again(flags);
    } catch (const std::exception&) {
      return;  // The prover meets the same error, and logs it.
    }
  };
  return supervisor.run({
      .prove =
          [&](const server::Restarts& restarts) {
            return run_prover(flags, at_start, live, std::move(*sockets), restarts, fallback, open);
          },
      .on_hang_up = keep_new_settings,
      .on_stop = [&] { sockets.reset(); },  // When the prover closes its copies too, the next daemon can listen.
      .on_end = [&](const server::ProverEnd& end) { fallback.note_end(end); },
  });
}

}  // namespace

void add_serve(Command& program) {
  add_serve(program, [](const machine::HardwareOptions& options) { return machine::Hardware::open(options); });
}

void add_serve(Command& program, const OpenHardware& open) {
  Command command = program.subcommand("serve", "Run the proving daemon, for Curio, Lotus or Venus");
  const auto flags = std::make_shared<ServeFlags>();
  flags->settings.declare_for_daemon(command);
  command.flag("--timing", "Print CUZK_TIMING lines for each job and partition", flags->timing);
  command.option("--trace", "FILE", "Write a waterfall of the jobs, which Perfetto opens", flags->trace);
  command.footer(
      "With --test-keys, a key that has no file is made in memory.\n"
      "If the process that proves crashes, it is restarted, and calls wait for it in the sockets.\n"
      "SIGTERM finishes the calls received so far, and exits. A second signal exits at once.\n"
      "SIGHUP reads access, the TLS files and the log level from the config again.\n"
      "Under the name cuzk, the program is this command.");
  command.action([flags, open] { return serve(*flags, open); });
}

}  // namespace filprove::cli
