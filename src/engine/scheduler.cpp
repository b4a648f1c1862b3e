#include "engine/scheduler.hpp"

#include <algorithm>

#include "engine/room.hpp"

namespace filprove::engine {
namespace {

// Whether the job has all the memory that it will need. Until it has, no later job may take any.
bool is_settled(State& state, const Job& job) {
  if (job.phase < Phase::witnessing) return false;
  if (job.witness_bytes_wanted() == 0) return true;
  return std::ranges::any_of(
      state.lanes, [&](const Lane& lane) { return job.needs_key_on(lane) && state.keys.stays(*job.circuit_id, lane); });
}

// The foremost job makes room. Behind it, one job for each lane may get ready, in memory that is free anyway.
bool admits(State& state, const Job& job, size_t ready_ahead) {
  if (job.witness_readers != 0) return false;
  const uint64_t bytes = job.witness_bytes_wanted();
  if (ready_ahead == 0) return make_room(state, job, {.host_bytes = bytes}) == Room::free;
  const MemoryBudget& budget = state.budget_of(job.track);
  return ready_ahead <= state.shared_lanes() && bytes <= budget.room() &&
         budget.books().witnesses + bytes <= kWitnessBytes;
}

bool is_clearing_for(const Lane& other, const Job& job, const Lane& asker) {
  return &other != &asker && other.clearing_for == job.circuit_id;
}

// A key goes to no more lanes than there are partitions for it, so one WindowPoSt displaces sealing on one card only.
bool wants_copy_on(State& state, const Job& job, const Lane& lane) {
  if (!job.needs_key_on(lane) || state.keys.stays(*job.circuit_id, lane)) return false;
  const auto is_bound_here = [&](const Partition& p) { return p.lane == &lane && p.has_steps_left(); };
  if (job.preload || std::ranges::any_of(job.partitions, is_bound_here)) return true;
  ptrdiff_t partitions = 0;
  for (const Job& other : state.jobs) {
    if (other.circuit_id != job.circuit_id || !other.uses(lane)) continue;
    partitions += std::ranges::count_if(other.partitions, &Partition::has_steps_left);
  }
  return partitions > std::ranges::count_if(state.lanes, [&](const Lane& holder) {
           return job.uses(holder) && (is_clearing_for(holder, job, lane) || state.keys.stays(*job.circuit_id, holder));
         });
}

bool is_ready_for_steps(const Job& job, const Lane& lane) { return job.phase == Phase::proving && job.uses(lane); }

template <class Predicate>
std::vector<Step::Share> shares_of(Job& job, const Lane& lane, const Predicate& wanted) {
  std::vector<Step::Share> shares;
  for (uint32_t index = 0; index < job.partitions.size(); ++index) {
    const Partition& partition = job.partitions[index];
    if (partition.has_steps_for(lane) && wanted(partition)) shares.push_back({&job, index});
  }
  return shares;
}

// Gives the room that is left in a pass of sums to ready jobs of the same circuit and priority.
void fill_batch(State& state, const Lane& lane, const Job& leader, Step& step) {
  for (Job& job : state.jobs) {
    if (!leader.precedes(job) || job.priority != leader.priority || job.circuit_id != leader.circuit_id) continue;
    if (!is_ready_for_steps(job, lane)) continue;
    for (const Step::Share& share : shares_of(job, lane, [](const Partition& p) { return !p.sums_started; })) {
      if (step.shares.size() < step.key->plan.batch) step.shares.push_back(share);
    }
  }
}

}  // namespace

Job* next_to_prepare(State& state, Track track) {
  bool all_ahead_settled = true;
  size_t ready_ahead = 0;
  for (Job& job : state.jobs) {
    if (job.failure || &state.budget_of(job.track) != &state.budget_of(track)) continue;
    if (job.track == track && job.phase == Phase::queued) return &job;
    if (job.preload) continue;
    if (job.track == track && job.phase == Phase::decoded && all_ahead_settled && admits(state, job, ready_ahead)) {
      return &job;
    }
    all_ahead_settled = all_ahead_settled && is_settled(state, job);
    if (job.witness_bytes_held() != 0) ++ready_ahead;
  }
  return nullptr;
}

Job* next_without_key(State& state, const Lane& lane) {
  const Phase earliest = state.options.witnesses_before_key ? Phase::proving : Phase::witnessing;
  for (Job& job : state.jobs) {
    if (!job.uses(lane)) continue;
    if (!job.circuit) return nullptr;  // It may turn out to need a key that a later job would displace.
    if (wants_copy_on(state, job, lane)) return job.preload || job.phase >= earliest ? &job : nullptr;

    // The host memory that another lane is clearing must not go to a later job's key.
    const auto clears = [&](const Lane& other) { return is_clearing_for(other, job, lane); };
    if (std::ranges::any_of(state.lanes, clears)) return nullptr;
  }
  return nullptr;
}

bool is_overtaken(State& state, const Key& loading) {
  const Job* next = next_without_key(state, *loading.lane);
  const Job* claimant = state.claimant(loading.circuit, *loading.lane);
  return next != nullptr && (claimant == nullptr || next->priority > claimant->priority);
}

// A job's quotients come first. Each uploads its witness while the one before it runs, and the sums then find a whole
// batch on the device.
std::optional<Step> next_step(State& state, const Lane& lane) {
  for (Job& job : state.jobs) {
    if (!is_ready_for_steps(job, lane) || !state.keys.is_ready(*job.circuit_id, lane)) continue;
    Key* key = state.keys.find(*job.circuit_id, lane);

    const auto fresh = shares_of(job, lane, [](const Partition& p) { return !p.quotient_started; });
    auto batch = shares_of(job, lane, [](const Partition& p) { return p.quotient_started; });
    if (!fresh.empty() && batch.size() < key->plan.batch) return Step{Stage::quotient, key, {fresh.front()}};
    if (batch.empty()) continue;

    batch.resize(std::min<size_t>(batch.size(), key->plan.batch));
    Step step{Stage::sums, key, std::move(batch)};
    fill_batch(state, lane, job, step);
    return step;
  }
  return {};
}

}  // namespace filprove::engine
