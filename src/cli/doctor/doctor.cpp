// filprove doctor
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "base/links.hpp"
#include "cli/commands.hpp"
#include "cli/daemon_options.hpp"
#include "cli/doctor/daemon.hpp"
#include "cli/doctor/gpu.hpp"
#include "cli/doctor/host.hpp"
#include "cli/doctor/keys.hpp"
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

class Doctor {
 public:
  Doctor(const DoctorFlags& flags, Findings& report) : flags_(flags), report_(report) {
    if (const std::optional<ExaminedStart> start = examine_start(flags.settings, {}, report)) {
      report.add_all(examine_daemon(*start));
      config_ = start->config;
      running_ = start->running;
    } else {
      report.add({Grade::ok, "config", "the checks below use the default settings"});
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
    const std::vector<CircuitId> chosen =
        flags_.named.empty() ? examine_key_folder(config_, options_.keys, report_) : flags_.named.circuits;
    const bool examines_all = flags_.named.empty() && !chosen.empty();
    std::vector<CircuitId> sound;
    for (const CircuitId id : chosen) {
      if (!attempt(id.name(), mend_key(id), [&] { return examine_key(id); })) continue;
      sound.push_back(id);
      if (const auto finding = examine_derived(options_.keys, derived_status(id))) report_.add(*finding);
      if (facts_.on_cpu) continue;
      if (const auto finding = examine_pinned_ram(id, options_, cards_)) report_.add(*finding);
    }
    if (flags_.named.srs || examines_all) report_.add(examine_srs());
    if (config_.lotus.is_on()) report_.add_all(examine_lotus(config_, assess(facts_)));
    if (examines_all) examine_readiness();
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
      return Finding{
          Grade::ok, "driver",
          fmt::format("NVIDIA's driver{}{} supports CUDA {}", version.empty() ? "" : " ", version, found.driver)};
    };
    const char* const mend =
        "Install NVIDIA's driver, version 525 or later, so that `nvidia-smi` lists the GPU. Check "
        "CUDA_VISIBLE_DEVICES, "
        "and that `filprove --version` lists the GPU's architecture. For 2 KiB and 8 MiB sectors you can use --backend "
        "cpu";
    if (!attempt("driver", mend, find)) {
      facts_.on_cpu = true;
      facts_.fallback = found.why_none;
      facts_.missing_cards = hardware_.devices;
      return;
    }
    for (const std::string& reason : found.skipped) {
      report_.add({Grade::warning, "driver", reason,
                   "Install the .deb or the tarball that `make dist` builds. They support more GPU architectures"});
    }

    const machine::CardChoice choice = machine::choose_cards(hardware_.devices, found.usable);
    for (const std::string& name : choice.missing) {
      report_.add({Grade::failure, "cards", fmt::format("there is no usable GPU {}", name),
                   "Check that `nvidia-smi -L` lists it, or remove it from gpus.devices"});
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
    finding.text = fmt::format("this is {}, and it has the right size{}{}",
                               key.is_test_key ? "a test key" : "the official parameter file",
                               finding.text.empty() ? "" : ", but ", finding.text);
    return finding;
  }

  // Only a daemon that is running knows whether the key is in use, or has given a wrong proof.
  filecoin::DerivedStatus derived_status(CircuitId id) const {
    filecoin::DerivedStatus derived = filecoin::examine_derived_key(options_.keys, id);
    std::error_code absent;
    if (!running_ || !fs::equivalent(running_->key_folder(), options_.keys.path, absent)) return derived;
    for (const auto& circuit : running_->readiness().circuits()) {
      if (circuit.circuit_id() != id.name() || !derived.is_usable()) continue;
      derived.in_use = circuit.derived_key().in_use();
      if (circuit.derived_key().state() != name(filecoin::DerivedStatus::State::unusable)) continue;
      derived.state = filecoin::DerivedStatus::State::unusable;
      derived.why_unusable = "the running daemon has stopped using it, and its log has the cause";
      if (circuit.derived_key().command().empty()) derived.fix = filecoin::kFixUnreadable;
    }
    return derived;
  }

  Finding examine_srs() const {
    const service::KeyReport& srs = facts_.srs.file;
    if (!srs.has_file && !flags_.named.srs) {
      return {
          Grade::ok, "srs",
          "there are no aggregation parameters (.srs). Only non-interactive PoRep and `filprove aggregate` need them"};
    }
    if (!srs.is_usable()) return finding_of("srs", srs.concern);
    if (srs.has_file)
      return {
          Grade::ok, "srs",
          srs.is_test_key ? "these are test aggregation parameters" : "these are the official aggregation parameters"};
    return {Grade::failure, "srs", "there are no aggregation parameters: " + why_absent(srs_path(options_.keys)),
            service::mend_for(Fault::key, options_.keys, filecoin::kSrsId)};
  }

  // Its lesser concerns have been reported above.
  void examine_readiness() {
    const service::Readiness readiness = assess(facts_);
    Finding finding =
        finding_of("readiness", readiness.concerns.empty() ? service::Concern() : readiness.concerns.front());
    finding.text = fmt::format("a daemon that started now would be {}{}{}", name(readiness.fitness),
                               finding.text.empty() ? "" : ": ", finding.text);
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
    const std::string text = fmt::format("proved and verified {} in {:.1f} s, including the time to load the key",
                                         describe(*reply.statement), seconds_between(start, Clock::now()));
    if (!options_.keys.has_derived(id) || prover->read().uses_derived_key == true) return {Grade::ok, id.name(), text};
    return {Grade::warning, id.name(), text + ", but the derived key could not be used",
            mend_unused(options_.keys, filecoin::examine_derived_key(options_.keys, id))};
  }

  const DoctorFlags& flags_;
  Findings& report_;
  machine::HardwareOptions hardware_;
  filecoin::EngineOptions options_;
  settings::Config config_;
  std::optional<server::pb::GetStatusResponse> running_;
  service::Facts facts_;
  std::vector<uint64_t> cards_;  // the VRAM of each that has made a good proof; 0 for the CPU
};

}  // namespace

void add_doctor(Command& program) {
  Command command = program.subcommand("doctor", "Check the machine, the config and the keys, and say how to fix them");
  command.footer(R"(Run it as the daemon's user, with the daemon's flags. The exit status is 1 if a check fails.
It checks every key in the key folder, unless you name some.
It makes a small proof on each GPU. To check only a config, use `filprove serve --check`.

Examples:
  filprove doctor
  filprove doctor --full 32GiB)");
  const auto flags = std::make_shared<DoctorFlags>();
  const auto take = [flags](const std::string& text) { flags->named.add(text); };
  command.option("ID|SIZE", "", KeyChoice::kHelp, take).repeated();
  command.flag("--full", "Also make and verify a full-size proof with each key, from generated data", flags->full);
  flags->settings.declare_for_daemon(command);
  command.flag("--json", "Print JSON", flags->json);
  command.action([flags] {
    Findings report(flags->json);
    Doctor(*flags, report).run();
    return report.finish();
  });
}

}  // namespace filprove::cli
