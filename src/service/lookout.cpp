#include "service/lookout.hpp"

#include <algorithm>

#include "base/links.hpp"
#include "base/log.hpp"
#include "service/key_check.hpp"

namespace filprove::service {
namespace {

using filecoin::CircuitId;

constexpr auto kLookAgainAfter = std::chrono::minutes(1);  // at a bad key, since the fault may have been the disk's

void log_news(const std::vector<Concern>& known, std::optional<Fitness> before, const Readiness& now) {
  for (const Concern& concern : now.concerns) {
    if (std::ranges::count(known, concern) != 0) continue;
    if (concern.fitness == Fitness::unable) {
      log::error("unable to prove: {}. {}", concern.cause, concern.mend);
    } else {
      log::warn("degraded: {}. {}", concern.cause, concern.mend);
    }
  }
  if (before != now.fitness) log::info("readiness: {}", name(now.fitness));
}

}  // namespace

Lookout::Lookout(const filecoin::EngineOptions& options, std::vector<CircuitId> required,
                 const machine::Hardware& hardware)
    : options_(options),
      facts_{.folder = options.keys.path.string(),
             .allows_test_keys = options.keys.test_keys != filecoin::TestKeys::refuse,
             .required = std::move(required),
             .on_cpu = hardware.is_cpu(),
             .fallback = hardware.fallback,
             .missing_cards = hardware.missing} {
  for (const machine::Device& lane : hardware.lanes) {
    facts_.cards.push_back({lane.name, lane.backend->name(), lane.identity});
  }
  for (const machine::AbsentCard& card : hardware.absent) facts_.cards.push_back({card.name});
  readiness_ = std::make_shared<Readiness>(assess(facts_));
}

std::shared_ptr<const Readiness> Lookout::readiness() const {
  const std::lock_guard lock(mutex_);
  return readiness_;
}

Lookout::Subscription Lookout::subscribe(std::function<void(Fitness)> hear) {
  const std::lock_guard lock(mutex_);
  hear(readiness_->fitness);
  return {nullptr, [this, place = subscribers_.insert(subscribers_.end(), std::move(hear))](void*) {
            const std::lock_guard own(mutex_);
            subscribers_.erase(place);
          }};
}

bool Lookout::Look::deserves_another() const {
  return report.concern.fitness == Fitness::unable && Clock::now() > time + kLookAgainAfter;
}

std::map<CircuitId, std::string> Lookout::look_at_keys(const filecoin::Status& status) {
  std::vector<uint64_t> cards;
  for (const engine::LaneStatus& lane : status.lanes) {
    if (!lane.urgent && !lane.retired && !lane.lost) cards.push_back(lane.vram_total);
  }
  std::vector<CircuitId> changed;
  std::map<CircuitId, std::string> usable;
  for (const CircuitId id : CircuitId::all()) {
    const std::string stamp = key_stamp(options_.keys, id);
    Look& look = looks_[id];
    if (look.stamp != stamp) changed.push_back(id);
    if (look.stamp != stamp || look.cards != cards || look.deserves_another()) {
      look = {stamp, cards, Clock::now(), check_key(options_.keys, id, options_, cards)};
    }
    if (look.report.has_file && look.report.concern.fitness != Fitness::unable) usable[id] = stamp;
  }
  if (const std::string stamp = srs_stamp(options_.keys); srs_look_.stamp != stamp || srs_look_.deserves_another()) {
    srs_look_ = {stamp, {}, Clock::now(), check_srs(options_.keys)};
  }
  std::error_code unreadable;
  const bool has_folder = std::filesystem::exists(options_.keys.path, unreadable) || unreadable;
  const std::string why_no_folder = has_folder ? "" : why_absent(options_.keys.path);

  const std::lock_guard lock(mutex_);
  facts_.why_no_folder = why_no_folder;
  facts_.srs = srs_look_.report;
  facts_.had_srs = facts_.had_srs || facts_.srs.has_file;
  for (const CircuitId id : changed) forget_failure(id);
  for (const auto& [id, look] : looks_) {
    Facts::Circuit& circuit = facts_.circuits[id];
    circuit.key = look.report;
    circuit.had_file = circuit.had_file || look.report.has_file;
  }
  return usable;
}

// Only a load reads every point. Any other failure may be the request's own, or its SRS's, and a key that is absent
// shows by itself.
void Lookout::note(const filecoin::Outcome& job) {
  if (!job.circuit) return;
  if (const auto& failure = job.failure) {
    const bool uses_srs = failure->stage == engine::Stage::decode || failure->stage == engine::Stage::verify;
    if (failure->fault != Fault::key || uses_srs || !options_.keys.has_params(*job.circuit)) return;
  }
  const std::lock_guard lock(mutex_);
  if (facts_.circuits.empty()) return;
  if (!job.failure) return forget_failure(*job.circuit);
  facts_.circuits[*job.circuit].failure = {Fitness::unable, "a job failed: " + job.failure->message,
                                           mend_for(Fault::key, options_.keys, job.circuit->name())};
  failed_keys_.try_emplace(*job.circuit, FailedKey{Clock::now()});
}

void Lookout::forget_failure(CircuitId id) {
  facts_.circuits[id].failure = {};
  failed_keys_.erase(id);
}

std::vector<CircuitId> Lookout::keys_to_try_again(std::chrono::milliseconds after) {
  const std::lock_guard lock(mutex_);
  std::vector<CircuitId> due;
  for (auto& [id, key] : failed_keys_) {
    if (!key.since || Clock::now() < *key.since + after * (1 << std::min(key.reloads, 6U))) continue;
    if (facts_.circuits[id].key.concern.fitness == Fitness::unable) continue;
    key.since.reset();
    due.push_back(id);
  }
  return due;
}

void Lookout::note_reload(CircuitId id, bool has_loaded) {
  const std::lock_guard lock(mutex_);
  const auto key = failed_keys_.find(id);
  if (key == failed_keys_.end()) return;
  if (has_loaded) return forget_failure(id);
  key->second = {Clock::now(), key->second.reloads + 1};
}

void Lookout::note(CircuitId id, const Rehearsal& rehearsal, const filecoin::Outcome& outcome) {
  if (rehearsal.result == Rehearsal::Result::passed) {
    log::info("the rehearsal of {} passed in {:.2f} s", id.name(), rehearsal.seconds);
  } else {
    log::info("the rehearsal of {} {}: {}", id.name(),
              rehearsal.result == Rehearsal::Result::failed ? "failed" : "is skipped", rehearsal.why);
  }
  const std::lock_guard lock(mutex_);
  Facts::Circuit& circuit = facts_.circuits[id];
  circuit.rehearsal = rehearsal;
  if (rehearsal.result == Rehearsal::Result::passed) forget_failure(id);
  if (rehearsal.result != Rehearsal::Result::failed) return;
  circuit.failure = {Fitness::unable, "its rehearsal failed: " + rehearsal.why,
                     mend_for(outcome.failure->fault, options_.keys, id.name())};
  if (outcome.failure->stage == engine::Stage::key) {
    failed_keys_.try_emplace(id, FailedKey{Clock::now()});
  } else {
    failed_keys_.erase(id);  // A load would not answer it.
  }
}

void Lookout::publish(const filecoin::Status& status, std::vector<Concern> others) {
  const std::lock_guard lock(mutex_);
  for (const engine::LaneStatus& lane : status.lanes) {
    const auto card = std::ranges::find(facts_.cards, lane.name, &Card::lane);
    if (card == facts_.cards.end()) continue;
    card->why_retired = lane.why_retired;
    card->why_plain = lane.why_plain;
  }
  for (auto& [id, circuit] : facts_.circuits) {
    circuit.is_loaded = std::ranges::any_of(
        status.keys, [&](const filecoin::KeyStatus& key) { return key.circuit == id && key.loaded && !key.leaving; });
  }
  facts_.others = std::move(others);

  const auto before = std::exchange(readiness_, std::make_shared<Readiness>(assess(facts_)));
  if (!facts_.circuits.empty()) {
    const bool is_first = !std::exchange(has_logged_, true);
    is_first ? log_news({}, {}, *readiness_) : log_news(before->concerns, before->fitness, *readiness_);
  }
  if (before->fitness == readiness_->fitness) return;
  for (const auto& hear : subscribers_) hear(readiness_->fitness);
}

}  // namespace filprove::service
