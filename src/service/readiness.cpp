#include "service/readiness.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace filprove::service {
namespace {

using enum Fitness;
using filecoin::CircuitId;
using Concerns = std::vector<Concern>;

constexpr const char* kMendDriver =
    "Mend the driver until `nvidia-smi` lists the card, and restart. `filprove doctor` says more";
constexpr const char* kMendTestKeys = "For real proofs, run `filprove params fetch`, and restart without --test-keys";

Concern worst_of(const Concerns& concerns) {
  return concerns.empty() ? Concern() : std::ranges::min(concerns, {}, &Concern::fitness);
}

bool has_large_key(const Facts& facts) {
  return std::ranges::any_of(facts.circuits, [](const auto& entry) {
    return entry.first.sector_size >= kMainnetSize && entry.second.key.has_file;
  });
}

// These hold for every circuit.
Concerns card_concerns(const Facts& facts) {
  Concerns concerns;
  for (const std::string& card : facts.missing_cards) {
    concerns.push_back({facts.on_cpu ? unable : degraded, fmt::format("the named card {} is missing", card),
                        "Find it in `nvidia-smi -L` and restart, or take it out of gpus.devices"});
  }
  if (!facts.fallback.empty()) {
    const bool is_hopeless = has_large_key(facts) && !facts.allows_test_keys;
    concerns.push_back(
        {is_hopeless ? unable : degraded, "no GPU can be used, so the CPU stands in: " + facts.fallback, kMendDriver});
  }
  const bool one_serves = std::ranges::any_of(facts.cards, [](const Card& card) { return card.why_retired.empty(); });
  for (const Card& card : facts.cards) {
    if (!card.why_retired.empty()) {
      concerns.push_back({one_serves ? degraded : unable,
                          fmt::format("{} is out of service: {}", card.title(), card.why_retired),
                          "Look for Xid errors in `dmesg`, and restart. Leave a bad card out of gpus.devices"});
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
  if (!facts.on_cpu || !needs_a_card(id)) return {};
  return {degraded, "the CPU is far too slow for it", "Use a GPU: see gpus.backend and --backend"};
}

Concern own_concern(const Facts& facts, CircuitId id, const Facts::Circuit& circuit) {
  Concern key = circuit.key.concern;
  if (key.fitness == unable && circuit.is_loaded) {
    key = {degraded, "only the loaded copy of its key is left: " + key.cause, key.mend};
  }
  return worst_of({key, circuit.failure, facts.fallback.empty() ? speed_concern(facts, id) : Concern()});
}

Concern srs_concern(const Facts& facts) {
  if (facts.srs.is_test_key) return {degraded, "the chain rejects aggregates under the test SRS", kMendTestKeys};
  const Concern& found = facts.srs.concern;
  if (found.fitness == ready || !(facts.srs.has_file || facts.had_srs)) return {};
  return {degraded, "no non-interactive PoRep can be proved: " + found.cause, found.mend};
}

Concern nothing_can_be_proved(const Facts& facts) {
  const std::string cause = !facts.why_no_folder.empty() ? "there is no key folder: " + facts.why_no_folder
                                                         : fmt::format("no key in {} can be used", facts.folder);
  return {unable, cause,
          "Name the keys' folder in srs.param_cache or with --params, or run `filprove params fetch 32GiB`"};
}

std::set<uint64_t> sizes_in_use(const Facts& facts) {
  std::set<uint64_t> sizes;
  for (const CircuitId id : facts.required) sizes.insert(id.sector_size);
  for (const auto& [id, circuit] : facts.circuits) {
    if (circuit.key.has_file || circuit.had_file || circuit.is_loaded) sizes.insert(id.sector_size);
  }
  return sizes.empty() ? std::set{kMainnetSize} : sizes;
}

}  // namespace

std::string Card::title() const {
  if (device.empty()) return lane;
  return identity.empty() ? fmt::format("{} ({})", lane, device) : fmt::format("{} ({}, {})", lane, device, identity);
}

std::string Readiness::identity_of(const std::string& lane) const {
  const auto card = std::ranges::find(cards, lane, &Card::lane);
  return card == cards.end() ? "" : card->identity;
}

bool needs_a_card(CircuitId id) { return id.sector_size >= kMainnetSize && id.kind != filecoin::Kind::winning_post; }

Readiness assess(const Facts& facts) {
  Readiness readiness{.concerns = card_concerns(facts), .cards = facts.cards};
  Concerns& concerns = readiness.concerns;
  if (facts.circuits.empty()) {
    concerns.insert(concerns.begin(), {unable, "it is starting, and has not looked at its keys yet", "Wait a moment"});
    for (const CircuitId id : CircuitId::all()) readiness.circuits.push_back({id, concerns.front()});
    return readiness;
  }

  const Concern of_cards = worst_of(concerns);
  const std::set<uint64_t> sizes = sizes_in_use(facts);
  std::vector<std::string> under_test_keys;
  bool has_a_usable_key = false;
  for (const auto& [id, circuit] : facts.circuits) {
    const bool required = std::ranges::count(facts.required, id) != 0, in_use = sizes.contains(id.sector_size);
    const Concern own = own_concern(facts, id, circuit);
    const Concern of_test_key =
        circuit.key.is_test_key ? Concern{degraded, "its key is a test key", kMendTestKeys} : Concern();
    const Concern on_mainnet =
        id.sector_size >= kMainnetSize ? worst_of({of_test_key, speed_concern(facts, id)}) : Concern();
    readiness.circuits.push_back(
        {id, worst_of({own, of_cards, of_test_key}), required, in_use, circuit.rehearsal, on_mainnet});

    has_a_usable_key = has_a_usable_key || own.fitness != unable;
    if (in_use && circuit.key.is_test_key) under_test_keys.push_back(id.name());
    if (own.fitness == ready || !(required || circuit.key.has_file || circuit.had_file)) continue;
    concerns.push_back({required ? own.fitness : degraded,
                        fmt::format("{}{}: {}", id.name(), required ? ", which is required" : "", own.cause),
                        own.mend});
  }
  if (!has_a_usable_key) concerns.push_back(nothing_can_be_proved(facts));
  if (!under_test_keys.empty()) {
    concerns.push_back(
        {degraded, fmt::format("the chain rejects proofs under the test keys of {}", fmt::join(under_test_keys, ", ")),
         kMendTestKeys});
  }
  if (const Concern of_srs = srs_concern(facts); of_srs.fitness != ready) concerns.push_back(of_srs);
  concerns.insert(concerns.end(), facts.others.begin(), facts.others.end());

  std::ranges::stable_sort(concerns, {}, &Concern::fitness);
  readiness.fitness = worst_of(concerns).fitness;
  return readiness;
}

}  // namespace filprove::service
