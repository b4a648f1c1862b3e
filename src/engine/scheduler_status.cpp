// The scheduler's state, as callers see it and as it must always be.
#include <algorithm>

#include "engine/scheduler.hpp"

namespace filprove::engine {
namespace {

LaneStatus status_of(const Lane& lane, Clock::time_point now) {
  LaneStatus status{.name = lane.name,
                    .kernels = lane.why_plain && !lane.kernels.empty() ? groth16::Backend::kPlainKernels : lane.kernels,
                    .ordinal = lane.ordinal,
                    .urgent = lane.urgent,
                    .busy_seconds = lane.busy_seconds,
                    .wrong_proofs = lane.wrong_proofs,
                    .retired = lane.retired.has_value(),
                    .why_retired = lane.retired.value_or(""),
                    .why_plain = lane.why_plain.value_or(""),
                    .suspect = lane.suspect};
  if (!lane.steps.empty() && !lane.retired) {
    const Step& step = lane.steps.front();
    const Step::Share& first = step.shares.front();
    status.step = {first.job->id, first.job->options.tag, step.stage, first.index, seconds_between(step.started, now)};
    status.step->key = step.key->id();
  }
  return status;
}

KeyStatus status_of(const KeyCopy& copy, const std::vector<Job*>& jobs, Clock::time_point now) {
  const auto needs_it = [&](const Job* job) {
    return job->has_key(copy.id()) && job->uses(*copy.lane) && job->is_listed();
  };
  return {.id = copy.id(),
          .lane = copy.lane->name,
          .loaded = copy.placed.on_card != nullptr,
          .loaded_share = copy.loaded_share,
          .leaving = !copy.stays(),
          .derived = copy.is_derived(),
          .streamed = copy.plan.streams(),
          .device_bytes = copy.plan.device_bytes,
          .host_bytes = copy.plan.host_bytes,
          .reread_bytes = copy.plan.key_bytes().reread,
          .jobs = uint32_t(std::ranges::count_if(jobs, needs_it)),
          .idle_seconds = copy.leases != 0 ? 0 : seconds_between(copy.last_used, now)};
}

const char* broken_invariant_of(const Job& job) {
  if (job.witnesses_held() > job.description.window) return "a job's witnesses stay within its window";
  for (const Partition& partition : job.partitions) {
    const Attempt& attempt = partition.attempt;
    if (partition.users != 0 && !partition.buffer) return "a buffer stays while a call uses it";
    if (job.failure) continue;
    if (partition.needs_buffer() && !partition.buffer) return "a partition with steps to come has its buffer";
    if (partition.phase() >= Phase::checking && (attempt.has_steps_left() || attempt.steps_under_way != 0)) {
      return "a partition is checked after all its steps";
    }
    if (attempt.lane != nullptr && attempt.has_steps_left() && !job.uses(*attempt.lane)) {
      return "a partition waits only for a lane that its job uses";
    }
  }
  return job.failure || job.lanes.any() ? nullptr : "a job has a lane";
}

}  // namespace

Status Scheduler::status() {
  const Clock::time_point now = now_();
  Status status;
  status.memory = {options_.memory_budget, keys_.host_bytes(), witnesses_.lent_bytes(), witnesses_.spare_bytes()};
  const std::vector<Job*> jobs = jobs_.all();
  for (const Job* job : jobs) {
    if (job->is_listed()) status.jobs.push_back(job->status(now));
  }
  for (const Lane& lane : lanes_) {
    if (!stands_by(lane)) status.lanes.push_back(status_of(lane, now));
  }
  for (const auto& [ordinal, busy] : cards_busy_) status.card_busy_seconds[ordinal] = busy.seconds(now);
  for (const KeyCopy& copy : keys_.all()) {
    if (copy.on_card) status.keys.push_back(status_of(copy, jobs, now));
  }
  return status;
}

const char* Scheduler::broken_invariant() {
  if (keys_.host_bytes() + witnesses_.lent_bytes() + witnesses_.spare_bytes() > options_.memory_budget) {
    return "keys and witnesses stay within the memory budget";
  }
  uint64_t held = 0;
  for (const Job* job : jobs_.front()) {
    if (const char* broken = broken_invariant_of(*job)) return broken;
    if (job->description.key) held += job->witnesses_held() * job->witness_bytes_each();
  }
  if (held != witnesses_.lent_bytes() + urgent_witnesses_.lent_bytes()) return "every lent buffer is a begun job's";
  for (const Lane& lane : lanes_) {
    if (lane.steps.size() > kStepsInFlight) return "a lane has at most two steps";
    if (lane.retired && !lane.steps.empty() && !lane.steps.back().shares.empty()) return "a retired lane has no work";
  }
  for (const KeyCopy& copy : keys_.all()) {
    if (ptrdiff_t(copy.leases) != std::ranges::count(copy.lane->steps, &copy, &Step::key))
      return "each step has a lease";
    if (copy.on_card && keys_.find(copy.id(), *copy.lane) != &copy) return "a lane has one copy of a key";
  }
  return nullptr;
}

}  // namespace filprove::engine
