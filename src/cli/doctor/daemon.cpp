#include "cli/doctor/daemon.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "cli/daemon_options.hpp"
#include "cli/doctor/upgrade.hpp"
#include "filecoin/text.hpp"
#include "server/curio/client.hpp"
#include "server/curio/wire.hpp"
#include "server/listener.hpp"
#include "server/lotus/call_store.hpp"
#include "server/lotus/checks.hpp"
#include "service/replay.hpp"

namespace filprove::cli {
namespace {

namespace fs = std::filesystem;
namespace pb = server::pb;

// The values of one of a unit's properties. None, unless the unit is enabled or running.
std::vector<std::string> ask_systemd(const char* unit, const std::string& property) {
  const std::string command =
      fmt::format("systemctl show --property={},ActiveState,UnitFileState {} 2>/dev/null", property, unit);
  // NOLINTNEXTLINE(bugprone-command-processor): the command is made of constants
  const std::unique_ptr<FILE, int (*)(FILE*)> answer(::popen(command.c_str(), "r"), ::pclose);
  std::vector<std::string> values;
  bool is_in_use = false;
  for (std::array<char, 512> buffer{}; answer && std::fgets(buffer.data(), buffer.size(), answer.get()) != nullptr;) {
    const std::string_view line = filecoin::trimmed(buffer.data());
    is_in_use = is_in_use || line == "ActiveState=active" || line == "UnitFileState=enabled";
    if (line.starts_with(property + '=')) values.emplace_back(line.substr(property.size() + 1));
  }
  return is_in_use ? values : std::vector<std::string>();
}

// systemctl prints "Listen=/run/curio/cuzk.sock (Stream)".
std::vector<Address> sockets_of_systemd() {
  constexpr std::string_view kStream = " (Stream)";
  std::vector<Address> sockets;
  for (std::string& text : ask_systemd("filprove.socket", "Listen")) {
    if (!text.ends_with(kStream)) continue;
    text.resize(text.size() - kStream.size());
    sockets.push_back(text.starts_with('@') ? Address{.path = text} : Address::parse(text));
  }
  return sockets;
}

std::optional<pb::GetStatusResponse> ask_daemon(const Address& address) {
  pb::GetStatusResponse status;
  const server::CallStatus call =
      server::Client(address.for_dialling())
          .try_call("GetStatus", pb::GetStatusRequest(), status, {.deadline = std::chrono::seconds(5)});
  return call.code == server::Code::ok ? std::optional(status) : std::nullopt;
}

void describe_daemon(const Address& address, const pb::GetStatusResponse& status, std::vector<Finding>& findings) {
  if (!status.has_readiness()) {
    findings.push_back({Grade::warning, "daemon", "cuzk, or an older filprove, answers on " + address.text(),
                        "Stop it before you start this one"});
    return;
  }
  const pb::Readiness& readiness = status.readiness();
  findings.push_back({Grade::ok, "daemon", fmt::format("filprove {} answers on {}", status.version(), address.text())});
  for (const pb::Readiness::Concern& concern : readiness.concerns()) {
    findings.push_back({concern.state() == "unable" ? Grade::failure : Grade::warning, "daemon",
                        fmt::format("{}: {}", concern.state(), concern.cause()), concern.mend()});
  }
}

// `running` is the status of a daemon that may have a larger queue.
Finding examine_queue(const settings::Config& config, const pb::GetStatusResponse& running) {
  constexpr uint64_t kPorepRequestBytes = 49 * kMiB;
  const uint64_t room = std::max<uint64_t>(config.max_queue_size / kPorepRequestBytes, 1);
  Finding finding{Grade::ok, "queue",
                  fmt::format("daemon.max_queue_size is {}, which holds about {} PoReps at 32 GiB. Further calls wait",
                              format_size(config.max_queue_size), room)};
  if (const uint64_t usual = settings::Config().max_queue_size; config.max_queue_size > usual && !config.total_budget) {
    finding.text += fmt::format(". This size takes {} from the automatic memory budget",
                                format_size(config.max_queue_size - usual));
  }
  for (const pb::QueueStatus& queue : running.queues()) {
    const uint64_t jobs = queue.pending() + queue.in_progress();
    if (queue.proof_kind() != service::status_name(filecoin::Kind::porep) || jobs <= room) continue;
    finding.grade = Grade::warning;
    finding.text += fmt::format(", and the running daemon has {} PoReps now", jobs);
    finding.mend = "Raise daemon.max_queue_size, or lower MaxPending in Curio";
  }
  return finding;
}

// Empty if it is taken.
std::optional<Finding> examine_if_free(const Address& address, std::string_view key) {
  try {
    if (server::Listener::is_taken(address)) return {};
    return Finding{Grade::ok, "port", address.text() + " is free"};
  } catch (const Error& error) {
    return Finding{Grade::failure, "port", error.what(), fmt::format("Correct {}", key)};
  }
}

Finding busy(const Address& address, std::string_view key, Grade grade) {
  return {grade, "port", fmt::format("another program listens on {}", address.text()),
          fmt::format("Find it with `ss -lp`, and stop it or change {}", key)};
}

// The daemon makes a folder when it first needs it, so the nearest that exists decides. Empty if it can be written to.
std::string why_unwritable(const fs::path& folder) {
  std::error_code unreadable;
  fs::path nearest = fs::absolute(folder);
  while (!fs::exists(fs::symlink_status(nearest, unreadable)) && nearest.has_relative_path())
    nearest = nearest.parent_path();
  if (::access((nearest / "").c_str(), W_OK | X_OK) == 0) return {};
  return fmt::format("{}: {}", nearest.string(), std::generic_category().message(errno));
}

}  // namespace

// A call to systemd's socket would start the daemon, so that is left alone.
std::vector<Finding> examine_ports(const settings::Config& config) {
  std::vector<Finding> findings;
  const std::vector<Address> held = sockets_of_systemd();
  bool may_be_running = !held.empty();
  pb::GetStatusResponse running;
  if (!held.empty() && binds_listen(config, held)) {
    findings.push_back(examine_unheld(config.listen));
  } else if (!held.empty()) {
    findings.push_back({Grade::ok, "port", fmt::format("systemd holds {}", held.front().text())});
  } else if (const auto finding = examine_if_free(config.listen, "daemon.listen")) {
    findings.push_back(*finding);
  } else if (const auto status = ask_daemon(config.listen)) {
    may_be_running = true;
    describe_daemon(config.listen, running = *status, findings);
  } else {
    may_be_running = config.tls_certificate && !config.listen.is_unix();  // It would not answer in plain text.
    findings.push_back(busy(config.listen, "daemon.listen", may_be_running ? Grade::warning : Grade::failure));
  }
  if (!config.needs_listen && findings.front().grade == Grade::failure) findings.front().grade = Grade::warning;

  if (const auto& status_port = config.status_listen) {
    const auto finding = examine_if_free(*status_port, "daemon.status_listen");
    if (finding || !may_be_running) {
      findings.push_back(finding.value_or(busy(*status_port, "daemon.status_listen", Grade::failure)));
    }
  }

  findings.push_back(examine_queue(config, running));
  std::vector<Address> ports = held;
  if (binds_listen(config, held)) ports.push_back(config.listen);
  std::ranges::copy(examine_access(config, ports), std::back_inserter(findings));
  return findings;
}

std::vector<Finding> examine_units() {
  std::vector<Finding> findings;
  for (const char* unit : {"filprove.service", "cuzk.service"}) {
    for (const std::string& policy : ask_systemd(unit, "OOMPolicy")) {
      if (policy == "continue") continue;
      findings.push_back({Grade::warning, "systemd",
                          fmt::format("{} has OOMPolicy={}. If the kernel kills the prover for want of memory, systemd "
                                      "stops the whole daemon, and calls are refused",
                                      unit, policy),
                          fmt::format("Add OOMPolicy=continue under [Service] with `systemctl edit {}`", unit)});
    }
  }
  return findings;
}

Finding examine_replay_folder(const settings::Config& config) {
  if (config.replay_max_size == 0) return {Grade::ok, "replay", "failed requests are not kept"};
  const char* const mend = "Set replay.dir to a folder that the daemon's user can write to";
  const std::optional<fs::path> folder = config.replay_dir ? config.replay_dir : service::ReplayFolder::default_path();
  if (!folder) return {Grade::warning, "replay", "this user has no folder for failed requests", mend};

  const std::string why = why_unwritable(*folder);
  if (why.empty()) return {Grade::ok, "replay", folder->string()};
  return {Grade::warning, "replay", fmt::format("failed requests cannot be kept in {}: {}", folder->string(), why),
          mend};
}

std::vector<Finding> examine_lotus(const settings::Config& config, const service::Readiness& readiness) {
  const auto settings = server::lotus::Settings::from(config.lotus);
  const std::string folder = settings.state_dir.string(), why = why_unwritable(folder);
  std::vector findings{why.empty() ? Finding{Grade::ok, "lotus", "sealing calls are kept in " + folder}
                                   : Finding{Grade::failure, "lotus",
                                             fmt::format("sealing calls cannot be kept in {}: {}", folder, why),
                                             "Set lotus.state_dir to a folder that the daemon's user can write to"}};
  if (std::error_code unknown; fs::space(folder, unknown).available < settings.least_room) {
    findings.push_back({Grade::warning, "lotus",
                        fmt::format("no miner would get a sealing worker, since {} has less than {} free", folder,
                                    format_size(settings.least_room)),
                        "Make room there, or set lotus.state_dir to another disk"});
  }
  if (server::lotus::is_open_to_others(settings.state_dir)) {
    findings.push_back({Grade::warning, "lotus", "other users can read " + folder,
                        "The daemon takes that right away when it starts. Run any script that reads the folder as the "
                        "daemon's user"});
  }
  if (settings.roles.contains(server::lotus::Role::window)) {  // A miner's API does not show its config.
    findings.push_back(
        {Grade::ok, "lotus",
         "while a WindowPoSt cannot read its sectors, the worker is withdrawn for a few minutes, and the miner proves "
         "by itself",
         "If the miner cannot do that in time, set DisableBuiltinWindowPoSt = true under [Proving] in its config"});
  }
  try {
    for (const server::lotus::ApiInfo& miner : server::lotus::read_api_info(settings.api_info_file)) {
      for (service::Concern& concern : server::lotus::examine(miner, settings, config.allowed_networks, readiness)) {
        concern.cause = fmt::format("{}: {}", miner.url, concern.cause);
        findings.push_back(finding_of("miner", concern));
      }
    }
  } catch (const Error& error) {
    findings.push_back({Grade::failure, "lotus", error.what(),
                        "Put what `lotus-miner auth api-info --perm admin` prints in lotus.api_info_file"});
  }
  return findings;
}

Finding finding_of(const std::string& subject, const service::Concern& concern) {
  return {std::array{Grade::failure, Grade::warning, Grade::ok}[size_t(concern.fitness)], subject, concern.cause,
          concern.mend};
}

}  // namespace filprove::cli
