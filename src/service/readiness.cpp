#include "service/readiness.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "service/failure_class.hpp"

namespace filprove::service {
namespace {

using namespace std::chrono_literals;
using enum Fitness;
using filecoin::CircuitId;
using Concerns = std::vector<Concern>;

constexpr auto kLookAtBadFileEvery = 1min;  // The fault may have been the disk's.

// Each check of a damaged key costs its load. But while a PoSt's circuit is unable, a Lotus miner gets no worker.
constexpr Backoff kPostChecks{30s, 5min}, kSealingChecks{30s, 2h};

constexpr const char* kFixDriver =
    "Repair the NVIDIA driver until `nvidia-smi` lists the GPU, and stop any process that has all of it. The daemon "
    "then starts to use it without a restart. `filprove doctor` gives the details";
constexpr const char* kFixTestKeys =
    "For real proofs, restart the daemon without --test-keys, on a folder with the official parameter files";

Concern worst_of(const Concerns& concerns) {
  return concerns.empty() ? Concern() : std::ranges::min(concerns, {}, &Concern::fitness);
}

bool has_large_key(const Facts& facts) {
  return std::ranges::any_of(facts.circuits, [](const auto& entry) {
    return entry.first.sector_size >= kMainnetSize && entry.second.file.has_file;
  });
}

// These hold for every circuit.
Concerns card_concerns(const Facts& facts) {
  Concerns concerns;
  for (const std::string& card : facts.missing_cards) {
    concerns.push_back({facts.on_cpu ? unable : degraded, fmt::format("the GPU {} in gpus.devices is missing", card),
                        "Restart the daemon once `nvidia-smi -L` lists that GPU, or remove it from gpus.devices"});
  }
  if (!facts.fallback.empty()) {
    const bool is_hopeless = has_large_key(facts) && !facts.allows_test_keys;
    concerns.push_back({is_hopeless ? unable : degraded,
                        "no GPU can be used, so the daemon runs on the CPU: " + facts.fallback, kFixDriver});
  }
  const bool one_serves = std::ranges::any_of(facts.cards, [](const Card& card) { return card.why_retired.empty(); });
  for (const Card& card : facts.cards) {
    if (!card.why_retired.empty()) {
      concerns.push_back({one_serves ? degraded : unable,
                          fmt::format("{} is out of service: {}", card.title(), card.why_retired),
                          "Look for Xid errors in `dmesg`, and restart the daemon. If the GPU is faulty, leave it out "
                          "of gpus.devices"});
    } else if (!card.why_plain.empty()) {
      concerns.push_back({degraded,
                          fmt::format("{} uses the slower plain kernels, because {}", card.title(), card.why_plain),
                          "Run `filprove doctor`. If it passes, restart the daemon to use the fast kernels again. If "
                          "not, set gpus.kernels = \"xyzz,plain\""});
    }
  }
  return concerns;
}

Concern speed_concern(const Facts& facts, CircuitId id) {
  if (!facts.on_cpu || !needs_a_gpu(id)) return {};
  return {degraded, "the CPU is far too slow for this proof", "Use a GPU: set gpus.backend or --backend to auto"};
}

Concern key_concern(const KeyRecord& key) {
  Concern worst = worst_of({key.file.concern, key.failure.value_or(Concern())});
  if (worst.fitness == unable) {
    if (!key.has_good_old_copy) return worst;
    return {degraded, "only the loaded copy of its key is left: " + worst.cause, worst.mend};
  }
  if (!key.file_is_untested) return worst;
  return {degraded, "its key file has changed, and has not passed a self-test yet", "Wait for the self-test"};
}

Concern srs_concern(const KeyRecord& srs) {
  if (srs.file.is_test_key) {
    return {degraded, "the chain rejects aggregates made with the test aggregation parameters", kFixTestKeys};
  }
  if (srs.file.is_usable() || !srs.had_file) return {};
  return {degraded, "no non-interactive PoRep can be proved: " + srs.file.concern.cause, srs.file.concern.mend};
}

std::set<uint64_t> sizes_in_use(const Facts& facts) {
  std::set<uint64_t> sizes;
  for (const CircuitId id : facts.required) sizes.insert(id.sector_size);
  for (const auto& [id, key] : facts.circuits) {
    if (key.had_file || key.is_loaded) sizes.insert(id.sector_size);
  }
  return sizes.empty() ? std::set{kMainnetSize} : sizes;
}

// A folder or a key that is there has its own fix, which a download may not be.
Concern nothing_can_be_proved(const Facts& facts) {
  Concern concern = facts.folder_fault;
  if (concern.fitness == ready) concern = {unable, fmt::format("no key in {} can be used", facts.folder)};
  for (const auto& [id, key] : facts.circuits) {
    if (concern.mend.empty() && key.file.has_file) concern.mend = key_concern(key).mend;
  }
  if (!concern.mend.empty()) return concern;

  std::vector<std::string> sizes;
  for (const uint64_t size : sizes_in_use(facts)) std::erase(sizes.emplace_back(format_size(size)), ' ');
  concern.mend = fmt::format(
      "If the official parameter files are in another folder, set srs.param_cache or --params to it. To download them, "
      "run `{}`",
      filecoin::KeyFolder{facts.folder}.fetch_command(fmt::to_string(fmt::join(sizes, " "))));
  return concern;
}

// The kinds that cost most when they are lost come first.
std::string headline_of(const Readiness& readiness) {
  using enum filecoin::Kind;
  std::vector<std::string> kinds, circuits;
  for (const filecoin::Kind kind : {window_post, winning_post, porep, snap}) {
    if (readiness.has_lost(kind)) kinds.emplace_back(names(kind).title);
    for (const Readiness::Circuit& circuit : readiness.circuits) {
      if (circuit.is_lost && circuit.id.kind == kind) circuits.push_back(circuit.id.name());
    }
  }
  if (kinds.empty()) return {};
  return fmt::format("{}{}{} cannot be proved ({})", fmt::join(kinds.begin(), kinds.end() - 1, ", "),
                     kinds.size() > 1 ? " and " : "", kinds.back(), fmt::join(circuits, ", "));
}

}  // namespace

bool KeyRecord::file_needs_a_look(const std::string& new_stamp, Clock::time_point now) const {
  return new_stamp != stamp || (!file.is_usable() && now >= next_check);
}

void KeyRecord::note_file(const std::string& new_stamp, const KeyReport& report, Clock::time_point now) {
  const bool has_changed = new_stamp != stamp;
  if (has_changed) {
    file_is_untested = report.has_file && (has_been_loaded || failure);
    has_good_old_copy = has_good_old_copy || (is_loaded && !failure);
  }
  if (has_changed || !file.is_usable()) next_check = now, checks_in_vain = 0;
  if (!report.is_usable()) next_check = now + kLookAtBadFileEvery;
  stamp = new_stamp;
  file = report;
  had_file = had_file || report.has_file;
}

void KeyRecord::note_loaded(bool is_loaded_now) {
  is_loaded = is_loaded_now;
  has_been_loaded = has_been_loaded || is_loaded;
  has_good_old_copy = has_good_old_copy && is_loaded;
}

// It may have been made with the copy of an earlier file.
void KeyRecord::note_proof() {
  has_been_loaded = true;
  if (!file_is_untested) failure.reset(), checks_in_vain = 0;
}

void KeyRecord::note_failure(Concern cause, Clock::time_point now) {
  if (!is_in_doubt()) next_check = now + kPostChecks.after(checks_in_vain = 1);
  failure = std::move(cause);
  has_good_old_copy = false;
}

bool Facts::is_self_test_due(CircuitId id, Clock::time_point now) const {
  const KeyRecord& key = circuits.at(id);
  const bool has_routine = is_post(id.kind) && key.file.has_file && self_test_interval != 0ms;
  return has_looked_at_keys && key.file.is_usable() && (key.is_in_doubt() || has_routine) && now >= key.next_check;
}

// What cannot be tested here is left to the next job. Else its failure could stand for ever.
void Facts::note_self_test(CircuitId id, const SelfTest& test, Clock::time_point now) {
  KeyRecord& key = circuits.at(id);
  key.self_test = test;
  if (test.result == SelfTest::Result::failed) {
    key.failure = {unable, "its self-test failed: " + test.why, test.mend};
  } else if (test.result == SelfTest::Result::passed || is_too_slow_to_test(id)) {
    key.failure.reset();
    key.file_is_untested = key.has_good_old_copy = false;
  }
  key.checks_in_vain = key.is_in_doubt() ? key.checks_in_vain + 1 : 0;
  const Backoff& checks = is_post(id.kind) ? kPostChecks : kSealingChecks;
  key.next_check = now + (key.is_in_doubt() ? checks.after(key.checks_in_vain) : self_test_interval);
}

std::string Card::title() const {
  if (device.empty()) return lane;
  return identity.empty() ? fmt::format("{} ({})", lane, device) : fmt::format("{} ({}, {})", lane, device, identity);
}

bool Readiness::has_lost(filecoin::Kind kind) const {
  return std::ranges::any_of(circuits,
                             [&](const Circuit& circuit) { return circuit.is_lost && circuit.id.kind == kind; });
}

Readiness assess(const Facts& facts) {
  Readiness readiness{.concerns = card_concerns(facts), .is_starting = !facts.has_looked_at_keys, .cards = facts.cards};
  Concerns& concerns = readiness.concerns;
  if (readiness.is_starting) {
    concerns.insert(concerns.begin(),
                    {unable, "the daemon is starting, and has not checked its keys yet", "Wait a few seconds"});
    for (const CircuitId id : CircuitId::all()) readiness.circuits.push_back({id, concerns.front()});
    return readiness;
  }

  const Concern of_cards = worst_of(concerns);
  const std::set<uint64_t> sizes = sizes_in_use(facts);
  std::vector<std::string> with_test_keys;
  bool has_a_usable_key = false;
  for (const auto& [id, key] : facts.circuits) {
    const bool required = std::ranges::count(facts.required, id) != 0, in_use = sizes.contains(id.sector_size);
    const bool matters = required || key.had_file;
    const Concern own = worst_of({key_concern(key), facts.fallback.empty() ? speed_concern(facts, id) : Concern()});
    const Concern of_test_key =
        key.file.is_test_key ? Concern{degraded, "its key is a test key", kFixTestKeys} : Concern();
    const Concern state = worst_of({own, of_cards, of_test_key});
    const Concern on_mainnet =
        id.sector_size >= kMainnetSize ? worst_of({of_test_key, speed_concern(facts, id)}) : Concern();
    readiness.circuits.push_back(
        {id, state, required, in_use, matters && state.fitness == unable, key.self_test, on_mainnet, key.derived});

    has_a_usable_key = has_a_usable_key || own.fitness != unable;
    if (in_use && key.file.is_test_key) with_test_keys.push_back(id.name());
    if (own.fitness == ready || !matters) continue;
    concerns.insert(own.fitness == unable ? concerns.begin() : concerns.end(),
                    {required ? own.fitness : degraded,
                     fmt::format("{}{}: {}", id.name(), required ? ", which is required" : "", own.cause), own.mend});
  }
  if (!has_a_usable_key) concerns.push_back(nothing_can_be_proved(facts));
  if (!with_test_keys.empty()) {
    concerns.push_back(
        {degraded,
         fmt::format("the chain rejects proofs made with the test keys of {}", fmt::join(with_test_keys, ", ")),
         kFixTestKeys});
  }
  if (const Concern of_srs = srs_concern(facts.srs); of_srs.fitness != ready) concerns.push_back(of_srs);
  concerns.insert(concerns.end(), facts.others.begin(), facts.others.end());

  std::ranges::stable_sort(concerns, {}, &Concern::fitness);
  readiness.fitness = worst_of(concerns).fitness;
  readiness.headline = headline_of(readiness);
  return readiness;
}

void require_admission(const Facts& facts, filecoin::Kind kind, CircuitId id, Clock::time_point now) {
  if (is_post(kind)) return;
  if (!facts.fallback.empty() && needs_a_gpu(id) && !facts.allows_test_keys) {
    fail(Fault::device, "{} would take hours on the CPU, and no GPU can be used: {}", id.name(), facts.fallback);
  }
  const KeyRecord& key = facts.circuits.at(id);
  if (const Concern known = key_concern(key); key.failure && known.fitness == unable && now < key.next_check) {
    fail(Fault::key, "{} cannot be proved at present: {}. {}", id.name(), known.cause, known.mend);
  }
}

}  // namespace filprove::service
