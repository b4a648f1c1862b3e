// Which key a lane loads or frees next.
#include <fmt/format.h>

#include <algorithm>

#include "engine/scheduler.hpp"

namespace filprove::engine {
namespace {

bool pins_more(const KeyCache& keys, const std::string& identity, const groth16::Plan& plan) {
  machine::HostBytes pinned;
  for (const KeyCopy& copy : keys.all()) {
    if (copy.life != Life::leaving) copy.count(pinned, Life::parked);
  }
  const uint64_t before = pinned.total();
  pinned.add(identity, plan, false);
  return pinned.total() != before;
}

}  // namespace

machine::Site Scheduler::site_of(const Lane& lane) const {
  machine::Card card{lane.vram_total, lane.vram_total, 0,
                     urgent_lane_ != nullptr && urgent_lane_->ordinal == lane.ordinal};
  for (const Lane& other : lanes_) {
    if (other.ordinal != lane.ordinal) continue;
    card.lanes += other.urgent ? 0 : 1;
    (other.urgent ? card.urgent_key_bytes : card.shared_key_bytes) += keys_.device_bytes(other);
  }
  return {lane.card, card, lane.urgent};
}

Survey Scheduler::survey_for(const Job& job, const Description& description, const Lane& lane) const {
  Survey survey{job.id, description.key, description.key->demand, {site_of(lane)}, keys_.distrusted()};
  survey.demand.witnesses = std::max(survey.demand.witnesses, std::min(description.partitions, description.window));
  for (const Lane& other : lanes_) {
    if (&other != &lane && !other.urgent && !other.retired) survey.sites.push_back(site_of(other));
  }
  return survey;
}

std::optional<std::pair<const Lane*, Survey>> Scheduler::prospect(const Job& job, const Description& description) {
  const auto room_on = [&](const Lane& lane) {
    return job.uses(lane) ? 1 + machine::shared_lane_vram(site_of(lane).card, options_.vram_budget) : 0;
  };
  const Lane& largest = *std::ranges::max_element(lanes_, {}, room_on);
  if (!job.uses(largest) || largest.urgent) return {};
  Survey survey = survey_for(job, description, largest);
  for (const KeyCopy& copy : keys_.all()) {
    if (copy.id() == description.key->id && copy.stays() && job.uses(*copy.lane) &&
        copy.witnesses >= survey.demand.witnesses) {
      return {};
    }
  }
  survey.sites.resize(1);
  return std::pair(&largest, std::move(survey));
}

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
      const bool is_ready = !ram_is_wanted && (job->vetted || !options_.witnesses_before_key);
      return is_ready || job->options.preload ? job : nullptr;
    }

    // The host memory that another lane is clearing must not go to a later job's key.
    const auto clears = [&](const Lane& other) { return &other != &lane && other.clearing_for == job->key(); };
    if (std::ranges::any_of(lanes_, clears)) return nullptr;
  }
  return nullptr;
}

std::optional<Scheduler::KeyTask> Scheduler::begin_key_task(Lane& lane) {
  outgrow_hasty_copies(lane);
  Job* job = lane.suspect ? nullptr : next_without_key(lane);
  if (job == nullptr || job->key() != lane.clearing_for)
    wake_others_if(std::exchange(lane.clearing_for, std::nullopt).has_value());
  if (job == nullptr) release_if_idle(lane);
  if (auto release = keys_.begin_release(lane)) return std::move(*release);

  const bool is_outdated = lane.surveyed && (jobs_.find(lane.surveyed->job) == nullptr ||
                                             keys_.distrusted().contains(lane.surveyed->identity));
  if (is_outdated) lane.surveyed.reset();
  if (job == nullptr || keys_.find(job->key(), lane) != nullptr) return {};
  if (lane.surveyed && lane.surveyed->job == job->id) return try_load(*job, lane);

  // An urgent lane that has just come into service waits for its share of the card.
  const auto is_in_the_way = [&](const KeyCopy& copy) {
    return copy.on_card && copy.lane->ordinal == lane.ordinal && !copy.lane->urgent && !copy.beside_urgent_lane;
  };
  if (lane.urgent && std::ranges::any_of(keys_.all(), is_in_the_way)) return {};
  return survey_for(*job, job->description, lane);
}

void Scheduler::end_survey(Lane& lane, Survey survey, Clock::time_point start, const Result& result) {
  record_key_time(survey.origin->id, lane, start);
  lane.surveyed.reset();
  if (result) recover_key(survey.job, {lane, survey.identity, false}, *result);
  if (!result && survey.sites.front().card.has_urgent_lane == site_of(lane).card.has_urgent_lane) {
    lane.surveyed = std::move(survey);
  }
}

std::optional<Scheduler::Load> Scheduler::try_load(Job& job, Lane& lane) {
  const Survey& survey = *lane.surveyed;
  const machine::KeyPlan& planned = survey.planned;
  KeyCopy copy{survey.origin,           &lane,
               survey.identity,         planned.plan,
               survey.demand.witnesses, survey.sites.front().card.has_urgent_lane};

  // Pinning tens of gigabytes takes longer than reading them from the file for one proof.
  copy.hasty = (job.track != Track::background || job.options.transient) && planned.unpinned &&
               pins_more(keys_, copy.identity, copy.plan);
  if (copy.hasty) copy.plan = *planned.unpinned;
  Room room = make_room(job, {0, &copy, planned.lane_vram});

  // The key's other copies may hold the RAM. Then this lane makes do without pinning, or leaves the job to them.
  const auto has_it = [&](const Lane& other) { return job.uses(other) && keys_.stays(job.key(), other); };
  if (room == Room::none && std::ranges::any_of(lanes_, has_it)) {
    copy.plan = planned.unpinned.value_or(copy.plan);
    room = make_room(job, {0, &copy, planned.lane_vram});
    for (Partition& partition : job.partitions) {
      if (room == Room::none && partition.is_bound_to(lane)) restart_and_wake(partition);
    }
  }
  const std::optional<KeyId> clearing_for = room == Room::coming ? std::optional(job.key()) : std::nullopt;
  wake_others_if(std::exchange(lane.clearing_for, clearing_for) != clearing_for);

  if (room == Room::none) fail_unless_it_waits(job, lane.card);
  if (room != Room::free) return {};
  copy.last_used = now_();
  copy.borrowed = job.options.transient && !lane.urgent;
  Load load{&keys_.begin_load(std::move(copy)), job.id, survey.opened};
  lane.surveyed.reset();
  shed_spares();
  return load;
}

// A load stops to let a job of higher priority have the loader.
bool Scheduler::load_may_go_on(const Load& load, double share) {
  keys_.note_progress(*load.copy, share);
  const Job* next = next_without_key(*load.copy->lane);
  const Job* claimant = jobs_.claimant(load.copy->id(), *load.copy->lane);
  return load.copy->stays() && (next == nullptr || (claimant && next->rank() <= claimant->rank()));
}

void Scheduler::end_load(Lane& lane, Load load, Clock::time_point start, const Result& result) {
  const KeyId key = load.copy->id();
  record_key_time(key, lane, start);
  const bool may_replan = result && result->fault == Fault::memory && lane.replans < kMostReplans;
  lane.replans = may_replan ? lane.replans + 1 : 0;
  if (!result) return keys_.end_load(*load.copy, std::move(load.opened), std::move(load.placed), now_());

  const std::string identity = load.copy->identity;
  const bool derived = load.copy->is_derived();
  keys_.abandon_load(*load.copy);
  if (result->fault != Fault::cancelled) recover_key(load.job, {lane, identity, derived, nullptr, may_replan}, *result);
}

// Meanwhile the job may have ended, or found other lanes.
void Scheduler::recover_key(JobId id, const Scene& scene, const Failure& failure) {
  Job* job = jobs_.find(id);
  if (job != nullptr && job->needs_key_on(scene.lane)) return recover(*job, scene, failure);
  scene.lane.suspect = scene.lane.suspect || failure.fault == Fault::device;
}

void Scheduler::record_key_time(KeyId key, const Lane& lane, Clock::time_point start) {
  for (Job* job : jobs_.front()) {
    if (!job->needs(key, lane)) continue;
    job->timings.spans.push_back({Stage::key, {}, lane.name, std::max(start, job->timings.submitted), now_()});
  }
}

// Once the hurry is over, the key is loaded again, and pinned. A transient job's goes back, but not while the next job
// may want it, or an urgent one would wait for the driver to free it.
void Scheduler::outgrow_hasty_copies(const Lane& lane) {
  for (const KeyCopy& copy : keys_.all()) {
    if (copy.lane != &lane || (!copy.hasty && !copy.borrowed)) continue;
    const Job* claimant = jobs_.claimant(copy.id(), lane);
    const auto delays = [](const Job* job) { return job->options.urgent || !job->description.key; };
    const bool goes = claimant != nullptr
                          ? copy.hasty && claimant->track == Track::background && !claimant->options.transient
                          : copy.borrowed && std::ranges::none_of(jobs_.front(), delays);
    if (goes) wake_others_if(keys_.park(copy));
  }
}

void Scheduler::release_if_idle(const Lane& lane) {
  if (lane.urgent || options_.idle_release.count() == 0) return;
  const bool frees_ram = options_.idle_release_frees_ram;
  std::vector<const KeyCopy*> idle;
  Clock::time_point due;
  for (const KeyCopy& copy : keys_.all()) {
    if (copy.lane != &lane || (!frees_ram && (!copy.stays() || copy.plan.device_bytes == 0))) continue;
    if (copy.leases != 0 || jobs_.claimant(copy.id(), lane) != nullptr) return;
    idle.push_back(&copy);
    due = std::max(due, copy.last_used + options_.idle_release);
  }
  if (idle.empty()) return;
  if (due > now_()) return retry_by(due);
  for (const KeyCopy* copy : idle) frees_ram ? keys_.dismiss(*copy) : keys_.park(*copy);
  if (frees_ram) shed_spares(true);
}

Eviction Scheduler::evict(KeyId key, bool even_if_needed) {
  const auto host_bytes_that_stay = [&] {
    machine::HostBytes bytes;
    for (const KeyCopy& copy : keys_.all()) copy.count(bytes, copy.life);
    return bytes.total();
  };
  Eviction eviction{false, host_bytes_that_stay()};
  for (const KeyCopy& copy : keys_.all()) {
    if (copy.id() != key || copy.life == Life::leaving || (copy.life == Life::loading && !even_if_needed)) continue;
    eviction.was_loaded = true;
    if (!even_if_needed && (copy.leases != 0 || jobs_.claimant(key, *copy.lane) != nullptr)) continue;
    if (copy.stays()) eviction.freed_bytes += copy.plan.device_bytes + (copy.lane->urgent ? copy.plan.host_bytes : 0);
    keys_.dismiss(copy);
  }
  eviction.freed_bytes -= host_bytes_that_stay();
  if (even_if_needed) shed_spares(true);
  return eviction;
}

}  // namespace filprove::engine
