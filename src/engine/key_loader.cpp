#include "engine/key_loader.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/log.hpp"
#include "engine/health.hpp"
#include "engine/scheduler.hpp"
#include "groth16/test_key.hpp"

namespace filprove::engine {
namespace {

// Another process may take VRAM between a survey and its load.
constexpr unsigned kMostReplans = 2;

std::shared_ptr<const groth16::KeyFile> open_key(const KeyFolder& folder, filecoin::CircuitId id) {
  if (folder.must_make(id)) return nullptr;
  folder.require_params(id);
  auto file = std::make_shared<const groth16::KeyFile>(folder.params_path(id), *filecoin::circuit(id));
  folder.require_trusted(id, file->verifying_key(), folder.params_path(id));
  return file;
}

}  // namespace

bool KeyLoader::work(Lock& lock) {
  if (Key* key = state_.keys.next_to_free(lane_)) {
    unload(lock, *key);
    return true;
  }
  Job* job = next_without_key(state_, lane_);
  if (candidate_ && state_.claimant(candidate_->id, lane_) == nullptr) candidate_.reset();
  if (candidate_ && state_.distrusted.contains(candidate_->derived_identity())) candidate_.reset();
  if (job == nullptr || job->circuit_id != lane_.clearing_for) set_clearing_for(std::nullopt);
  if (job == nullptr) return release_if_idle();
  if (state_.keys.find(*job->circuit_id, lane_) != nullptr) return false;
  if (!candidate_ || candidate_->job != job->id) {
    survey(lock, *job);
    return true;
  }

  const Room room = make_room(state_, *job, need_of(*candidate_));
  set_clearing_for(room == Room::coming ? job->circuit_id : std::nullopt);
  if (room == Room::free) {
    load(lock, *std::exchange(candidate_, std::nullopt));
    return true;
  }
  if (room == Room::none && job->preload) {
    job->fail({Fault::memory,
               fmt::format("there is no room for {} beside the keys that are loaded", candidate_->id.name()),
               Stage::key, lane_.card});
    return true;
  }
  return false;
}

void KeyLoader::set_clearing_for(std::optional<filecoin::CircuitId> id) {
  if (std::exchange(lane_.clearing_for, id) != id) state_.announce();
}

bool KeyLoader::release_if_idle() {
  if (lane_.urgent || state_.options.idle_release.count() == 0) return false;
  std::vector<Key*> keys;
  Clock::time_point due;
  for (Key& key : state_.keys.all()) {
    if (key.lane != &lane_ || key.plan.device_bytes == 0) continue;
    if (key.steps != 0 || state_.claimant(key.circuit, lane_) != nullptr) return false;
    keys.push_back(&key);
    due = std::max(due, key.last_used + state_.options.idle_release);
  }
  if (due > Clock::now()) {
    state_.retry_at = due;
    return false;
  }
  for (Key* key : keys) key->leaving = true;
  return !keys.empty();
}

void KeyLoader::survey(Lock& lock, const Job& job) {
  const Clock::time_point start = Clock::now();
  KeyWish wish = wish_of(state_, lane_, job);
  const std::set<std::string> distrusted = state_.distrusted;
  Candidate found{wish.id, job.id};
  const auto failure = state_.attempt(lock, Stage::key, &lane_, [&] {
    found.file = open_key(state_.options.keys, wish.id);
    found.derived = open_derived(state_.options.keys, wish.id, found.file, distrusted, lane_.pool);
    if (found.derived) wish.form = groth16::Form::derived;
    found.planned = plan_key(state_, lane_, wish, lane_.backend.memory().free);
  });
  account(wish.id, start, failure);
  candidate_ = failure ? std::nullopt : std::optional(found);
}

Need KeyLoader::need_of(const Candidate& candidate) const {
  const auto& [plan, scratch_bytes, device_capacity, partitions] = candidate.planned;
  const uint64_t shared =
      state_.keys.held_elsewhere(candidate.id, candidate.derived_identity(), lane_, candidate.shareable_bytes());
  return {plan.host_bytes - shared + scratch_bytes, &lane_, plan.device_bytes, device_capacity};
}

void KeyLoader::load(Lock& lock, const Candidate& candidate) {
  const Clock::time_point start = Clock::now();
  const groth16::Plan& plan = candidate.planned.plan;
  MemoryBudget& budget = state_.budget_of(lane_);
  budget.take_for_key(need_of(candidate).host_bytes);
  std::list<WitnessBuffer> surplus = budget.shed();
  Key& key = state_.keys.add(candidate.id, lane_, plan, candidate.shareable_bytes());
  key.partitions = candidate.planned.partitions;
  key.derived = candidate.derived_identity();
  if (plan.rereads()) key.source = candidate.source();

  std::unique_ptr<groth16::LoadedKey> loaded;
  std::shared_ptr<const groth16::VerifyingKey> verifying_key;
  const auto place = [&](const auto& source) {
    loaded = lane_.backend.load(source, filecoin::circuit(candidate.id), plan,
                                [&](uint64_t done, uint64_t total) { report_progress(key, done, total); });
    verifying_key = std::make_shared<const groth16::VerifyingKey>(source.verifying_key());
    log::info("loaded {} on {} from {} in {:.1f} s: {} of VRAM, {} of RAM", candidate.id.name(), lane_.name,
              source.description(), seconds_between(start, Clock::now()), format_size(plan.device_bytes),
              format_size(plan.host_bytes));
  };
  const auto failure = state_.attempt(lock, Stage::key, &lane_, [&] {
    surplus.clear();
    if (candidate.derived) return place(*candidate.derived);
    if (candidate.file) return place(*candidate.file);
    place(groth16::TestKey(filecoin::circuit(candidate.id), lane_.backend, lane_.pool));
  });

  budget.return_from_key(candidate.planned.scratch_bytes);
  const bool replan = failure && failure->fault == Fault::memory && replans_ < kMostReplans;
  replans_ = replan ? replans_ + 1 : 0;
  const bool falls_back = failure && candidate.derived && is_of_a_file(failure->fault);
  if (falls_back) distrust(state_, lock, key.circuit, key.derived, failure->message);
  account(candidate.id, start, replan || falls_back ? std::nullopt : failure);
  if (failure) return forget(key);
  key.loaded = std::move(loaded);
  key.verifying_key = std::move(verifying_key);
  key.loaded_share = 1;
  key.last_used = Clock::now();
}

void KeyLoader::report_progress(Key& key, uint64_t done, uint64_t total) {
  const Lock lock(state_.mutex);
  key.loaded_share = total == 0 ? 0 : double(done) / double(total);
  if (done < total && (key.leaving || is_overtaken(state_, key))) fail(Fault::cancelled, "the load was stopped");
}

void KeyLoader::unload(Lock& lock, Key& key) {
  std::unique_ptr<groth16::LoadedKey> loaded = std::move(key.loaded);
  state_.unlocked(lock, [&] {
    loaded.reset();
    log::info("freed {} on {}", key.circuit.name(), lane_.name);
  });
  forget(key);
}

void KeyLoader::forget(const Key& key) {
  const uint64_t shared = state_.keys.held_elsewhere(key.circuit, key.derived, lane_, key.shareable_bytes);
  state_.budget_of(lane_).return_from_key(key.plan.host_bytes - shared);
  state_.keys.remove(key);
}

// A bad key fails every job that waits for it. Any other fault may pass, so it concerns the foremost alone, which fails
// unless it has another lane. A load that was stopped fails none.
void KeyLoader::account(filecoin::CircuitId id, Clock::time_point start, const std::optional<Failure>& failure) {
  const Clock::time_point end = Clock::now();
  lane_.suspect_after(failure);
  bool failing = failure && failure->fault != Fault::cancelled;
  for (Job& job : state_.jobs) {
    if (job.circuit_id != id || !job.needs_key_on(lane_)) continue;
    job.timings.spans.push_back({Stage::key, {}, lane_.name, std::max(start, job.timings.submitted), end});
    if (!failing) continue;
    failing = failure->fault == Fault::key;
    if (failing || !turn_away(state_, job, lane_)) job.fail(*failure);
  }
}

}  // namespace filprove::engine
