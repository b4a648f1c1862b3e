// Where a key lives. machine/planner.hpp divides its points among VRAM, pinned RAM and its file, and the division is
// the same whichever job asks first. Two things hold them, and a lane's loader makes and frees both:
//
//               How many     Holds             Is made                            Stays until
//   card copy   one a lane   the VRAM's part   when a job needs the key there     its VRAM is wanted, or is idle
//   host copy   one a key    the pinned part   in the background, after any use   its RAM is wanted
//
// A card copy streams from the host copy what is there already, and reads the rest from the file. So no proof waits
// for pinning, and none needs its RAM. A host copy is freed only after every card copy that may read it. When
// memory is wanted, room.hpp says which copies give way.
//
// A key that is made in memory has no file to fall back on, so its card copy pins for itself, as one on an urgent lane
// does.
//
// All copies from one source go when the key's origin withdraws that source, or has a better one to replace it. The
// partitions that were begun with them start again. A card copy also goes when recovery.hpp has it loaded again, when
// its lane retires, and when the urgent lane moves to another card: scheduler_faults.cpp carries those out. An urgent
// lane's copy never goes for being idle.
//
// A job of high priority has a deadline, so no source is replaced while one is there. If it has only one partition it
// is in a hurry, and pinning pauses for it too.
#include <algorithm>

#include "base/log.hpp"
#include "engine/scheduler.hpp"

namespace filprove::engine {

machine::LaneInfo Scheduler::info_of(const Lane& lane) const {
  machine::Card card{lane.vram_total, lane.vram_total, 0,
                     urgent_lane_ != nullptr && urgent_lane_->ordinal == lane.ordinal};
  for (const Lane& other : lanes_) {
    if (other.ordinal != lane.ordinal) continue;
    card.lanes += other.urgent ? 0 : 1;
    (other.urgent ? card.urgent_key_bytes : card.shared_key_bytes) += keys_.device_bytes(other);
  }
  return {lane.card, card, lane.urgent};
}

KeyPlanning Scheduler::planning_for(const Job& job, const Description& description, const Lane& lane) const {
  KeyPlanning planning{job.id, description.key, description.key->demand, {info_of(lane)}};
  planning.demand.witnesses = std::max(planning.demand.witnesses, std::min(description.partitions, description.window));
  for (const Lane& other : lanes_) {
    if (&other != &lane && !other.urgent && !other.retired) planning.lanes.push_back(info_of(other));
  }
  return planning;
}

std::optional<std::pair<const Lane*, KeyPlanning>> Scheduler::fit_check(const Job& job,
                                                                        const Description& description) {
  const auto room_on = [&](const Lane& lane) {
    return job.uses(lane) ? 1 + machine::shared_lane_vram(info_of(lane).card, options_.vram_budget) : 0;
  };
  const Lane& largest = *std::ranges::max_element(lanes_, {}, room_on);
  if (!job.uses(largest) || largest.urgent) return {};
  KeyPlanning planning = planning_for(job, description, largest);
  for (const CardCopy& copy : keys_.on_cards) {
    if (copy.id() == description.key->id && !copy.leaving && job.uses(*copy.lane) &&
        copy.witnesses >= planning.demand.witnesses) {
      return {};
    }
  }
  planning.lanes.resize(1);
  return std::pair(&largest, std::move(planning));
}

// A loader frees first, then loads, and pins when it has nothing else to do.
std::optional<Scheduler::KeyTask> Scheduler::begin_key_task(Lane& lane) {
  Job* job = lane.suspect ? nullptr : next_without_key(lane);
  if (job == nullptr || job->key() != lane.clearing_for)
    wake_others_if(std::exchange(lane.clearing_for, std::nullopt).has_value());
  if (!lane.urgent) dismiss_unused(lane);
  if (!lane.urgent && job == nullptr) dismiss_if_idle(lane);

  if (CardCopy* copy = keys_.card_copy_to_free(lane)) {
    return Release{copy, "on " + lane.name, std::move(copy->loaded), std::move(copy->opened.source)};
  }
  if (HostCopy* copy = keys_.host_copy_to_free(lane)) {
    ++copy->users, lane.host_copy = copy;
    return Release{copy, copy->ram_bytes != 0 ? "in pinned RAM" : "", std::move(copy->points), std::move(copy->source)};
  }

  if (lane.planned_key && jobs_.find(lane.planned_key->job) == nullptr) lane.planned_key.reset();
  if (job != nullptr && keys_.find(job->key(), lane) == nullptr && !waits_for_its_share(lane)) {
    if (!lane.planned_key || lane.planned_key->job != job->id) return planning_for(*job, job->description, lane);
    if (std::optional<Load> load = try_load(*job, lane)) return std::move(*load);
  }
  return try_pin(lane);
}

void Scheduler::end_release(Lane& lane, const Release& release) {
  keys_.erase(*release.copy);
  lane.host_copy = nullptr, lane.wants_reading = true;
}

// Card copies.

// A key goes to no more lanes than there are partitions for it, so a job of one displaces others on one card only.
bool Scheduler::wants_copy_on(const Job& job, const Lane& lane) {
  if (!job.needs_key_on(lane) || keys_.stays(job.key(), lane)) return false;
  const auto is_bound_here = [&](const Partition& p) { return p.is_bound_to(lane); };
  if (job.options.preload || std::ranges::any_of(job.partitions, is_bound_here)) return true;
  ptrdiff_t partitions = 0;
  for (const Job* other : jobs_.front()) {
    if (!other->has_key(job.key()) || !other->uses(lane)) continue;
    partitions +=
        std::ranges::count_if(other->partitions, [](const Partition& p) { return p.attempt.has_steps_left(); });
  }
  return partitions > std::ranges::count_if(lanes_, [&](const Lane& holder) {
           return &holder != &lane && job.uses(holder) &&
                  (holder.clearing_for == job.key() || keys_.stays(job.key(), holder));
         });
}

// The job whose key the lane should load next. Null if there is none, or if that job is not ready for it.
Job* Scheduler::next_without_key(const Lane& lane) {
  bool ram_is_wanted = false;
  for (Job* job : jobs_.front()) {
    if (!job->uses(lane)) continue;
    if (!job->description.key) return nullptr;  // It may turn out to need a key that a later job would displace.
    ram_is_wanted = ram_is_wanted || job->witnesses_wanted() != 0;
    if (wants_copy_on(*job, lane)) {
      const bool is_ready = !ram_is_wanted && (job->input_is_checked || !options_.witnesses_before_key);
      return is_ready || job->options.preload ? job : nullptr;
    }

    // The host memory that another lane is clearing must not go to a later job's key.
    const auto clears = [&](const Lane& other) { return &other != &lane && other.clearing_for == job->key(); };
    if (std::ranges::any_of(lanes_, clears)) return nullptr;
  }
  return nullptr;
}

// An urgent lane that has just come into service waits for the keys that were planned without it to leave its card.
bool Scheduler::waits_for_its_share(const Lane& lane) const {
  if (!lane.urgent) return false;
  const machine::Card card = info_of(lane).card;
  const auto is_leaving = [&](const CardCopy& copy) { return copy.lane->ordinal == lane.ordinal && copy.leaving; };
  return card.shared_key_bytes > card.lanes * machine::shared_lane_vram(card, options_.vram_budget) &&
         std::ranges::any_of(keys_.on_cards, is_leaving);
}

void Scheduler::end_planning(Lane& lane, KeyPlanning planning, Clock::time_point start, const Result& result) {
  record_key_time(planning.origin->id, lane, start);
  lane.planned_key.reset();
  if (result) recover_key(planning.job, {lane, planning.identity}, *result);
  if (!result && planning.lanes.front().card.has_urgent_lane == info_of(lane).card.has_urgent_lane) {
    lane.planned_key = std::move(planning);
  }
}

std::optional<Scheduler::Load> Scheduler::try_load(Job& job, Lane& lane) {
  const KeyPlanning& planning = *lane.planned_key;
  const machine::KeyPlan& planned = planning.planned;
  const uint64_t ram_bytes = planned.own_bytes() + planning.demand.making_bytes.value_or(0);
  CardCopy copy{{planning.origin, planning.identity, ram_bytes}, &lane, planned.plan, planning.demand.witnesses};
  const Room room = make_room({&job, copy.budgeted_bytes(), &copy, planned.lane_vram});
  const std::optional<KeyId> clearing_for = room == Room::coming ? std::optional(job.key()) : std::nullopt;
  wake_others_if(std::exchange(lane.clearing_for, clearing_for) != clearing_for);

  // The key's other copies may hold the RAM. Then this lane leaves the job to them.
  const auto has_it = [&](const Lane& other) { return job.uses(other) && keys_.stays(job.key(), other); };
  if (room == Room::none && std::ranges::any_of(lanes_, has_it)) {
    for (Partition& partition : job.partitions) {
      if (partition.is_bound_to(lane)) restart_and_wake(partition);
    }
  }
  if (room == Room::none) fail_unless_it_waits(job, lane.card);
  if (room != Room::free) return {};

  CardCopy& added = keys_.add(std::move(copy), planned.shared.bytes() != 0);
  Load load{&added, job.id, !job.options.transient, planning.opened, added.host ? added.host->points : nullptr};
  lane.planned_key.reset();
  shed_spares();
  return load;
}

// A load stops to let a job of higher priority have the loader.
bool Scheduler::load_may_go_on(const Load& load, double share) {
  load.copy->loaded_share = share;
  const Job* next = next_without_key(*load.copy->lane);
  const Job* claimant = jobs_.claimant(load.copy->id(), load.copy->lane);
  return !load.copy->leaving && (next == nullptr || (claimant && next->rank() <= claimant->rank()));
}

void Scheduler::end_load(Lane& lane, Load load, Clock::time_point start, const Result& result) {
  CardCopy& copy = *load.copy;
  record_key_time(copy.id(), lane, start);
  const bool may_replan = result && result->fault == Fault::memory && lane.replans < kMostReplans;
  lane.replans = may_replan ? lane.replans + 1 : 0;
  lane.wants_reading = true;
  if (result) {
    const std::string identity = copy.identity;
    keys_.erase(copy);
    if (result->fault != Fault::cancelled) recover_key(load.job, {lane, identity, nullptr, may_replan}, *result);
    return;
  }
  copy.opened = std::move(load.opened);
  copy.loaded = std::move(load.loaded);
  copy.loaded_share = 1;
  copy.ram_bytes -= copy.origin->demand.making_bytes.value_or(0);
  if (!load.is_a_use || copy.leaving) return;
  KeyCache::note_use(copy, now_());
  for (HostCopy& older : keys_.on_host) {
    if (older.id() == copy.id() && older.identity != copy.identity) keys_.dismiss(older);
  }
}

// Meanwhile the job may have ended, or found other lanes.
void Scheduler::recover_key(JobId id, const FaultContext& context, const Failure& failure) {
  Job* job = jobs_.find(id);
  if (job != nullptr && job->needs_key_on(context.lane)) return recover(*job, context, failure);
  context.lane.suspect = context.lane.suspect || failure.fault == Fault::device;
}

void Scheduler::record_key_time(KeyId key, const Lane& lane, Clock::time_point start) {
  for (Job* job : jobs_.front()) {
    if (!job->needs(key, &lane)) continue;
    job->timings.spans.push_back({Stage::key, {}, lane.name, std::max(start, job->timings.submitted), now_()});
  }
}

// By a preload of the scheduler's own, which displaces nothing.
void Scheduler::load_again(std::shared_ptr<const KeyOrigin> key, bool urgent) {
  Job& preload = *jobs_.find(submit(nullptr, {Priority::low, urgent, Displace::nothing, false, true}, {}));
  preload.description.key = std::move(key);
  if (!preload.failure) jobs_.move_to(preload, JobState::begun);
}

// A preload is over when all that the plan names is in place, on every lane that it uses.
bool Scheduler::is_preloaded(const Job& preload) {
  return std::ranges::all_of(lanes_, [&](const Lane& lane) {
    if (!preload.uses(lane)) return true;
    CardCopy* copy = keys_.ready(preload.key(), lane);
    if (copy == nullptr) return false;
    if (!copy->last_used) KeyCache::note_use(*copy, now_()), deferred_.wake_others = true;
    return !copy->waits_for_pinning() || !copy->host->source;
  });
}

// Host copies.

// Such a job has a deadline, and reads its key only once.
bool Scheduler::is_any_job_in_a_hurry() {
  return std::ranges::any_of(jobs_.front(), [](const Job* job) {
    return job->options.priority >= Priority::high && job->partitions.size() <= 1;
  });
}

// Pinning keeps the driver and the disk busy. So it gives way to this loader's other work, and on every lane to a job
// in a hurry, which has nothing to gain from it.
bool Scheduler::may_pin(const HostCopy& copy, const Lane& lane) {
  if (copy.leaving || lane.urgent || lane.retired || lane.suspect) return false;
  if (keys_.card_copy_to_free(lane) != nullptr || keys_.host_copy_to_free(lane) != nullptr) return false;
  if (is_any_job_in_a_hurry()) return false;
  const Job* next = next_without_key(lane);
  const Job* claimant = jobs_.claimant(copy.id(), nullptr);
  return next == nullptr || (claimant != nullptr && claimant->precedes(*next));
}

// It takes nothing while the foremost job waits for memory. After that it has the rights of the job that needs its key.
bool Scheduler::book(HostCopy& copy, const Lane& lane) {
  if (copy.ram_bytes == copy.wanted.bytes()) return true;
  const auto foremost =
      std::ranges::find_if(jobs_.front(), [](Job* job) { return !job->failure && !job->options.urgent; });
  if (foremost != jobs_.front().end() && !is_settled(**foremost)) return false;

  Job* claimant = jobs_.claimant(copy.id(), nullptr);
  if (claimant != nullptr && claimant->options.transient) claimant = nullptr;
  const Room room = make_room({.job = claimant, .ram_bytes = copy.wanted.bytes() - copy.ram_bytes, .host_copy = &copy});
  if (room == Room::none && claimant != nullptr && claimant->options.preload)
    fail_unless_it_waits(*claimant, lane.card);
  if (room != Room::free) return false;
  copy.ram_bytes = copy.wanted.bytes();
  shed_spares();
  return true;
}

// The key that was used last comes first, and one lane pins it.
std::optional<Scheduler::Pin> Scheduler::try_pin(Lane& lane) {
  std::vector<HostCopy*> unfinished;
  for (HostCopy& copy : keys_.on_host) {
    const auto pins_it = [&](const Lane& other) { return other.host_copy == &copy && !other.retired; };
    if (copy.source && copy.last_used && std::ranges::none_of(lanes_, pins_it)) unfinished.push_back(&copy);
  }
  std::ranges::sort(unfinished, std::greater(), &HostCopy::last_used);
  for (HostCopy* copy : unfinished) {
    if (!may_pin(*copy, lane) || !book(*copy, lane)) continue;
    ++copy->users;
    lane.host_copy = copy, lane.pinned_share = 0;
    return Pin{copy, copy->source, copy->points, copy->wanted, copy->is_paused};
  }
  return {};
}

bool Scheduler::pin_may_go_on(Lane& lane, double share) {
  lane.pinned_share = share;
  return may_pin(*lane.host_copy, lane);
}

// What is pinned stays, so one that was stopped goes on later. One that has failed is tried again after the key's next
// load. Until then jobs read the file, and meet any damage themselves.
void Scheduler::end_pin(Lane& lane, const Pin& pin, const Result& result) {
  HostCopy& copy = *pin.copy;
  --copy.users;
  lane.host_copy = nullptr;
  copy.is_paused = result && result->fault == Fault::cancelled;
  if (!result) {
    copy.pinned = copy.pinned | pin.ranges, copy.pinned_at = now_();
    if (copy.pinned.covers(copy.wanted)) copy.source.reset();
    return;
  }
  if (copy.is_paused) return;
  copy.source.reset();
  lane.suspect = lane.suspect || result->fault == Fault::device;
  if (is_of_a_file(result->fault) && source_is_withdrawn(*copy.origin, {copy.identity, result->message})) return;
  deferred_.slow.emplace_back([name = copy.origin->demand.name, why = result->message] {
    log::warn("{} cannot be pinned in RAM, so proofs read it from its file: {}", name, why);
  });
  for (Job* job : jobs_.all()) {
    if (job->options.preload && job->needs(copy.id(), nullptr)) fail(*job, *result);
  }
}

// Leaving.

// What only transient jobs have used goes, but not while the next job may want it, or an urgent one would wait for the
// driver to free it.
void Scheduler::dismiss_unused(const Lane& lane) {
  const auto delays = [](const Job* job) { return job->options.urgent || !job->description.key; };
  for (CardCopy& copy : keys_.on_cards) {
    if (copy.lane != &lane || copy.last_used || jobs_.claimant(copy.id(), &lane) != nullptr) continue;
    if (std::ranges::none_of(jobs_.front(), delays)) wake_others_if(KeyCache::dismiss(copy));
  }
}

void Scheduler::dismiss_if_idle(const Lane& lane) {
  if (options_.idle_release.count() == 0) return;
  const bool frees_ram = options_.idle_release_frees_ram;
  const auto is_due = [&](Clock::time_point idle_since) {
    const Clock::time_point due = idle_since + options_.idle_release;
    if (due > now_()) retry_by(due);
    return due <= now_();
  };
  for (HostCopy& copy : keys_.on_host) {
    if (!frees_ram || copy.users != 0 || jobs_.claimant(copy.id(), nullptr) != nullptr) continue;
    if (is_due(copy.idle_since())) keys_.dismiss(copy);
  }

  std::vector<CardCopy*> idle;
  for (CardCopy& copy : keys_.on_cards) {
    if (copy.lane != &lane || copy.leaving || (!frees_ram && copy.plan.device_bytes == 0)) continue;
    if (copy.users != 0 || jobs_.claimant(copy.id(), &lane) != nullptr) return;
    idle.push_back(&copy);
  }
  if (idle.empty() || !is_due(std::ranges::max(idle, {}, &CardCopy::idle_since)->idle_since())) return;
  for (CardCopy* copy : idle) KeyCache::dismiss(*copy);
  if (frees_ram) shed_spares(true);
}

// It does not wait for a gap between jobs, since a busy lane has none.
bool Scheduler::replace_source(KeyId key, const std::string& identity) {
  const auto outdated = std::ranges::find_if(keys_.on_cards, [&](const CardCopy& copy) {
    return copy.id() == key && copy.identity == identity && copy.is_ready() && copy.last_used;
  });
  const auto has_deadline = [](const Job* job) { return job->options.priority >= Priority::high; };
  if (outdated == keys_.on_cards.end() || std::ranges::any_of(jobs_.all(), has_deadline)) return false;
  dismiss_source(key, identity);
  load_again(outdated->origin, outdated->lane->urgent);
  return true;
}

Eviction Scheduler::evict(KeyId key, bool even_if_needed) {
  Eviction eviction;
  bool is_spared = jobs_.claimant(key, nullptr) != nullptr;
  for (CardCopy& copy : keys_.on_cards) {
    if (copy.id() != key || copy.leaving) continue;
    eviction.was_loaded = eviction.was_loaded || copy.loaded;
    if (even_if_needed || (copy.loaded && copy.users == 0 && jobs_.claimant(key, copy.lane) == nullptr)) {
      eviction.freed_bytes += copy.plan.device_bytes + copy.ram_bytes;
      KeyCache::dismiss(copy);
    }
    is_spared = is_spared || !copy.leaving;
  }
  for (HostCopy& copy : keys_.on_host) {
    if (copy.id() != key || copy.leaving) continue;
    eviction.was_loaded = eviction.was_loaded || copy.ram_bytes != 0;
    if (is_spared && !even_if_needed) continue;
    eviction.freed_bytes += copy.ram_bytes;
    keys_.dismiss(copy);
  }
  if (even_if_needed) shed_spares(true);
  return eviction;
}

}  // namespace filprove::engine
