// filprove doctor
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "base/links.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/daemon_options.hpp"
#include "cli/doctor/daemon.hpp"
#include "cli/doctor/gpu.hpp"
#include "cli/doctor/host.hpp"
#include "cli/doctor/upgrade.hpp"
#include "cli/keys/catalog.hpp"
#include "cli/progress_display.hpp"
#include "cli/setting_flags.hpp"
#include "cli/statements.hpp"
#include "filecoin/engine.hpp"
#include "filecoin/srs.hpp"
#include "filecoin/synthetic.hpp"
#include "filecoin/verify.hpp"
#include "machine/cards.hpp"
#include "server/kernel_fallback.hpp"
#include "service/key_check.hpp"
#include "service/readiness_monitor.hpp"
#include "service/state_folder.hpp"

namespace filprove::cli {
namespace {

namespace fs = std::filesystem;
using filecoin::CircuitId;

constexpr const char* kMendCard =
    "Look for Xid errors in `dmesg`, and for other processes in `nvidia-smi`. Leave a bad GPU out of gpus.devices";

struct DoctorFlags {
  SettingFlags settings;
  KeyChoice named;
  bool full = false;
  bool json = false;
};

// Shows each finding as it comes, or all of them at the end as JSON.
class Findings {
 public:
  explicit Findings(bool as_json) : as_json_(as_json) {}

  void add(const Finding& finding) {
    const auto grade = size_t(finding.grade);
    ++counts_[grade];
    findings_.push(Json::object()
                       .set("grade", std::array{"ok", "warning", "failure"}[grade])
                       .set("subject", finding.subject)
                       .set("text", finding.text)
                       .set("mend", finding.mend.empty() ? Json() : Json(finding.mend)));
    if (as_json_) return;
    fmt::println("{:<5} {:<13} {}", std::array{"ok", "warn", "FAIL"}[grade], finding.subject,
                 log::escape(finding.text));
    if (!finding.mend.empty()) fmt::println("{:<19} -> {}", "", log::escape(finding.mend));
    std::fflush(stdout);
  }

  // Returns the exit status.
  int finish() const {
    const size_t failures = counts_[size_t(Grade::failure)];
    if (as_json_) {
      Json::object().set("healthy", failures == 0).set("findings", findings_).print();
    } else {
      fmt::println("\nFailures: {}. Warnings: {}.", failures, counts_[size_t(Grade::warning)]);
    }
    return failures == 0 ? 0 : 1;
  }

 private:
  bool as_json_;
  std::array<size_t, 3> counts_{};
  Json findings_ = Json::array();
};

// Empty if it is bad.
std::optional<settings::Config> examine_config(const SettingFlags& flags, Findings& report) {
  try {
    const fs::path path = flags.config_path();
    settings::Config config = settings::ConfigFile::load(path).resolve(flags.arguments());
    read_tls(config);
    if (config.warnings.empty() && fs::exists(path)) report.add({Grade::ok, "config", path.string()});
    for (const Finding& finding : examine_variables(config)) report.add(finding);
    for (const std::string& note : config.notes) report.add({Grade::ok, "config", note});
    for (const std::string& warning : config.warnings) {
      report.add({Grade::warning, "config", warning, "Correct the value, or remove it"});
    }
    return config;
  } catch (const Error& error) {
    report.add({Grade::failure, "config", error.what(), "Correct the file. The checks below use the defaults"});
    return {};
  }
}

class Doctor {
 public:
  Doctor(const DoctorFlags& flags, Findings& report) : flags_(flags), report_(report) {
    if (const std::optional<settings::Config> config = examine_config(flags.settings, report)) {
      config_ = *config;
      for (const Finding& finding : examine_ports(config_)) report.add(finding);
      for (const Finding& finding : examine_units()) report.add(finding);
      report.add(examine_replay_folder(config_));
    } else {
      config_ = flags.settings.arguments().resolve();
    }
    hardware_ = config_.hardware;
    options_ = daemon_engine_options(config_);
  }

  void run() {
    report_.add(examine_cores(usable_cores({}), CgroupLimits::read()));
    report_.add(examine_memory(usable_memory({}), CgroupLimits::read(), options_.memory_budget));
    if (const auto concern = server::KernelFallback(service::state_folder()).concern()) {
      report_.add(finding_of("kernels", *concern));
      facts_.others.push_back(*concern);
    }
    examine_cards();
    look_at_keys();
    std::vector<CircuitId> sound;
    for (const CircuitId id : choose_keys()) {
      if (!attempt(id.name(), mend_key(id), [&] { return examine_key(id); })) continue;
      sound.push_back(id);
      if (const auto finding = examine_derived_version(options_.keys, id)) report_.add(*finding);
      if (facts_.on_cpu) continue;
      if (const auto finding = examine_pinned_ram(id, options_, cards_)) report_.add(*finding);
    }
    if (flags_.named.srs || flags_.named.empty()) report_.add(examine_srs());
    if (config_.lotus.is_on()) {
      for (const Finding& finding : examine_lotus(config_, assess(facts_))) report_.add(finding);
    }
    if (flags_.named.empty()) examine_readiness();
    if (!flags_.full) return;
    for (const CircuitId id : sound) {
      if (!cards_.empty()) {
        attempt(id.name(), service::mend_for(Fault::device, options_.keys, id.name()), [&] { return prove(id); });
      } else {
        report_.add({Grade::failure, id.name(), "no proof was tried", "Fix the GPUs first"});
      }
    }
  }

 private:
  // Reports what `check` finds, or its Error with a mend for that kind of fault. False after a failure.
  bool attempt(const std::string& subject, const std::string& mend, const std::function<Finding()>& check) {
    try {
      const Finding finding = check();
      report_.add(finding);
      return finding.grade != Grade::failure;
    } catch (const Error& error) {
      const bool is_the_machines = error.fault() == Fault::memory || error.fault() == Fault::system;
      report_.add(
          {Grade::failure, subject, error.what(), is_the_machines ? service::mend_for(error.fault(), {}, {}) : mend});
      return false;
    }
  }

  void examine_cards() {
    if (hardware_.backend == machine::BackendChoice::cpu) {
      facts_.on_cpu = true;
      attempt("cpu", "Test the machine's RAM", [&] { return test_cpu(); });
      return;
    }
    cuda::Devices found;
    const auto find = [&] {
      found = cuda::find_devices();
      if (found.usable.empty()) fail(Fault::device, "no GPU can be used: {}", found.why_none);
      std::string version;
      std::ifstream("/sys/module/nvidia/version") >> version;
      return Finding{Grade::ok, "driver",
                     fmt::format("{} for CUDA {}", version.empty() ? "one" : version, found.driver)};
    };
    const char* const mend =
        "Install NVIDIA's driver, 525 or later, until `nvidia-smi` lists the GPU. Look at CUDA_VISIBLE_DEVICES, and "
        "at the architectures in `filprove --version`. For 2 KiB and 8 MiB sectors, --backend cpu will do";
    if (!attempt("driver", mend, find)) {
      facts_.on_cpu = true;
      facts_.fallback = found.why_none;
      facts_.missing_cards = hardware_.devices;
      return;
    }
    for (const std::string& reason : found.skipped) {
      report_.add({Grade::warning, "driver", reason, "Use the tarball of `make dist`, which has kernels for all GPUs"});
    }

    const machine::CardChoice choice = machine::choose_cards(hardware_.devices, found.usable);
    for (const std::string& name : choice.missing) {
      report_.add({Grade::failure, "cards", fmt::format("there is no usable GPU {}", name),
                   "Find it in `nvidia-smi -L`, or take it out of gpus.devices"});
    }
    facts_.missing_cards = choice.missing;
    facts_.on_cpu = choice.cards.empty();
    std::set<int> seen;
    for (const cuda::Device& card : choice.cards) {
      if (!seen.insert(card.ordinal).second) continue;
      const std::string name = fmt::format("gpu{}", card.ordinal);
      const bool is_sound = attempt(name, kMendCard, [&] { return test_card(card.ordinal); });
      facts_.cards.push_back({name, card.name, machine::identity_of(card), is_sound ? "" : "it has failed its test"});
      report_.add(examine_link(name, fs::path("/sys/bus/pci/devices") / card.address));
    }
  }

  Finding test_cpu() {
    const machine::Hardware hardware = machine::Hardware::open(hardware_);
    groth16::Backend& backend = *hardware.lanes.front().backend;
    filecoin::prove_probe(backend, *hardware.pool);
    cards_.push_back(0);
    return {Grade::ok, "cpu", backend.name() + " made a valid small proof"};
  }

  Finding test_card(int ordinal) {
    const cuda::KernelChoice setting = hardware_.kernels.value_or(cuda::KernelChoice{});
    const auto open = [&](const cuda::KernelChoice& kernels) {
      machine::HardwareOptions options = hardware_;
      options.devices = {std::to_string(ordinal)};
      options.kernels = kernels;
      return machine::Hardware::open(options);
    };
    const auto choose = [&](ThreadPool& pool) { return cuda::choose_kernels(ordinal, pool, setting); };
    const GpuTest test = test_gpu({open, choose, setting, options_.vram_reserve});
    cards_.push_back(test.vram);
    report_.add(test.of_gpu);
    return test.of_fast_kernels;
  }

  // Those that were named, or else all that the daemon could be asked to use.
  std::vector<CircuitId> choose_keys() {
    if (!flags_.named.empty()) return flags_.named.circuits;
    const std::string folder = options_.keys.path.string();
    std::vector<CircuitId> chosen = CircuitId::all();
    std::erase_if(chosen, [&](CircuitId id) {
      if (options_.keys.has_params(id) || is_dangling_link(options_.keys.params_path(id))) return false;
      return std::ranges::count(config_.preload, id) + std::ranges::count(config_.required, id) == 0;
    });
    if (chosen.empty()) {
      report_.add({Grade::failure, "keys", is_dangling_link(folder) ? why_absent(folder) : "there is none in " + folder,
                   "Name their folder in srs.param_cache or with --params, or run `filprove params fetch 32GiB`"});
      return {};
    }
    report_.add({Grade::ok, "keys", folder});
    for (const CircuitId id : CircuitId::all()) {
      const bool size_is_in_use = std::ranges::count(chosen, id.sector_size, &CircuitId::sector_size) != 0;
      if (!size_is_in_use || std::ranges::count(chosen, id) != 0) continue;
      report_.add({Grade::warning, id.name(), fmt::format("no key, so no {} can be proved", names(id.kind).title),
                   mend_key(id)});
    }
    return chosen;
  }

  std::string mend_key(CircuitId id) const { return service::mend_for(Fault::key, options_.keys, id.name()); }

  // As a daemon does that starts now.
  void look_at_keys() {
    facts_.required = config_.required;
    service::ReadinessMonitor monitor(options_, facts_);
    monitor.look_at_keys(cards_);
    facts_ = monitor.facts();
  }

  // Only files count: a key that the daemon would make in memory is none.
  Finding examine_key(CircuitId id) const {
    const filecoin::KeyFolder& keys = options_.keys;
    const service::KeyReport& key = facts_.circuits.at(id).file;
    if (!key.has_file) fail(Fault::key, "there is no key: {}", why_absent(keys.params_path(id)));
    Finding finding = finding_of(id.name(), key.concern);
    if (finding.grade == Grade::failure) return finding;
    if (keys.verifying_key(id) != groth16::VerifyingKey::read(keys.params_path(id))) {
      fail(Fault::key, "{} does not belong to the .params file beside it", keys.vk_path(id).string());
    }
    finding.text = fmt::format("{}, of full length{}{}", key.is_test_key ? "a test key" : "the official key",
                               finding.text.empty() ? "" : "; ", finding.text);
    return finding;
  }

  Finding examine_srs() const {
    const service::KeyReport& srs = facts_.srs.file;
    if (!srs.has_file && !flags_.named.srs) {
      return {Grade::ok, "srs", "there is none, and only non-interactive PoRep and `aggregate` need it"};
    }
    if (!srs.is_usable()) return finding_of("srs", srs.concern);
    if (srs.has_file) return {Grade::ok, "srs", srs.is_test_key ? "a test SRS" : "the official SRS"};
    return {Grade::failure, "srs", "no SRS: " + why_absent(srs_path(options_.keys)),
            service::mend_for(Fault::key, options_.keys, filecoin::kSrsId)};
  }

  // Its lesser concerns have been reported above.
  void examine_readiness() {
    const service::Readiness readiness = assess(facts_);
    Finding finding =
        finding_of("readiness", readiness.concerns.empty() ? service::Concern() : readiness.concerns.front());
    finding.text = fmt::format("a daemon would be {}{}{}", name(readiness.fitness), finding.text.empty() ? "" : ": ",
                               finding.text);
    report_.add(finding);
  }

  // Through an engine as the daemon's, which ends before the next key's begins. The last check is the one that Curio
  // and the chain make: by the .vk file and the public values alone.
  Finding prove(CircuitId id) const {
    machine::Hardware hardware = machine::Hardware::open(hardware_);
    filecoin::Request request = filecoin::synthetic_request(id, {}, *hardware.pool);
    const Clock::time_point start = Clock::now();
    const std::unique_ptr<Prover> prover = local_prover(options_, std::move(hardware));
    const Prover::Reply reply = prove_showing_progress(*prover, std::move(request));
    filecoin::require_valid(filecoin::public_inputs(reply.statement.value()), reply.proof, options_.keys);
    const std::string text = fmt::format("proved and verified {} in {:.1f} s, the key's load included",
                                         describe(*reply.statement), seconds_between(start, Clock::now()));
    if (!options_.keys.has_derived(id) || prover->read().uses_derived_key == true) return {Grade::ok, id.name(), text};
    return {Grade::warning, id.name(), text + ", but the derived key could not be used",
            fmt::format("Delete {}, and run `filprove params derive {}`", options_.keys.derived_path(id).string(),
                        id.name())};
  }

  const DoctorFlags& flags_;
  Findings& report_;
  machine::HardwareOptions hardware_;
  filecoin::EngineOptions options_;
  settings::Config config_;
  service::Facts facts_;
  std::vector<uint64_t> cards_;  // the VRAM of each that has made a good proof; 0 for the CPU
};

}  // namespace

void add_doctor(Command& program) {
  Command command = program.subcommand("doctor", "Check the machine, the config and the keys, and say how to fix them");
  command.footer(R"(Run it as the daemon's user, with the daemon's flags. The exit status is 1 if a check fails.
It checks every key in the folder, unless some are named.

Examples:
  filprove doctor
  filprove doctor --full 32GiB)");
  const auto flags = std::make_shared<DoctorFlags>();
  const auto take = [flags](const std::string& text) { flags->named.add(text); };
  command.option("ID|SIZE", "", KeyChoice::kHelp, take).repeated();
  command.flag("--full", "Also prove and verify a full-size synthetic input with each key", flags->full);
  flags->settings.declare_for_daemon(command);
  command.flag("--json", "Print JSON", flags->json);
  command.action([flags] {
    Findings report(flags->json);
    Doctor(*flags, report).run();
    return report.finish();
  });
}

}  // namespace filprove::cli
