// Which step a lane runs next, and what becomes of its result.
#include <algorithm>

#include "engine/scheduler.hpp"

namespace filprove::engine {
namespace {

using groth16::VariableRange;

bool may_run(const Job& job, const Lane& lane) {
  const Description& description = job.description;
  return job.uses(lane) && (job.input_is_checked || description.has_rows || description.first_early_range);
}

// What a witness that is still being made has ready. Each range costs a reduction of buckets, so they double.
std::optional<VariableRange> early_range(const Job& job, const Partition& partition) {
  if (!job.description.first_early_range) return {};
  const Attempt& attempt = partition.attempt;
  const VariableRange range{attempt.sums_begun() ? attempt.summed.end : partition.final.begin, partition.final.end};
  const uint64_t least = std::max<uint64_t>(*job.description.first_early_range, 2 * uint64_t{attempt.last_range});
  return range.end >= range.begin + least ? std::optional(range) : std::nullopt;
}

// After the early ranges: the tail, and then the head, which has the inputs.
VariableRange late_range(const Attempt& attempt) {
  if (attempt.summed.end != kLastVariable) return {attempt.summed.end, kLastVariable};
  return {0, attempt.summed.begin};
}

// The steps that one job has for a lane.
struct Offer {
  Offer(Job& job, const Lane& lane, CardCopy& key) {
    for (uint32_t index = 0; index < job.partitions.size(); ++index) {
      const Partition& partition = job.partitions[index];
      if (!partition.has_steps_for(lane) || partition.phase() == Phase::waiting) continue;
      const Attempt& attempt = partition.attempt;
      const Step::Share share{&job, index};
      if (!attempt.quotient_begun) {
        if (!quotient && (partition.is_whole() || job.description.has_rows))
          quotient = {Stage::quotient, &key, {share}};
      } else if (!attempt.sums_begun()) {
        ++awaiting_sums;
        if (partition.is_whole() && batch.size() < key.plan.batch) batch.push_back(share);
      } else if (partition.is_whole()) {
        range = {Stage::sums, &key, {share}, late_range(attempt)};
      }
      if (partition.is_whole()) continue;
      more_are_coming = true;
      has_begun_early = has_begun_early || attempt.lane != nullptr;
      if (const auto early = early_range(job, partition)) range = {Stage::sums, &key, {share}, *early};
    }
  }

  std::optional<Step> quotient, range;
  std::vector<Step::Share> batch;
  size_t awaiting_sums = 0;
  bool more_are_coming = false, has_begun_early = false;
};

void begin_share(const Step& step, Step::Share& share, Lane& lane) {
  Partition& partition = share.partition();
  share.restarts = partition.restarts();
  ++share.job->holders;
  ++partition.users;
  if (partition.phase() == Phase::ready) partition.move_to(Phase::on_lane);

  Attempt& attempt = partition.attempt;
  if (attempt.lane == nullptr) {
    const CardCopy& key = *step.key;
    attempt = {&lane, key.identity, key.opened.verifying_key, share.job->strikes_against(lane)};
  }
  ++attempt.steps_under_way;
  attempt.fast_methods = attempt.fast_methods || (!step.plain && step.key->loaded->has_fast_methods());
  if (step.stage == Stage::quotient) {
    attempt.quotient_begun = true;
    return;
  }
  const VariableRange before = attempt.sums_begun() ? attempt.summed : step.range;
  attempt.summed = {std::min(before.begin, step.range.begin), std::max(before.end, step.range.end)};
  attempt.last_range = step.range.end - step.range.begin;
}

// The device began the step once it had it and had ended the one before.
void record_time(const Step& step, Lane& lane, double seconds, Clock::time_point now) {
  const Clock::time_point start = std::max(step.started, lane.busy_until);
  const auto length =
      std::min(std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds)), now - start);
  lane.busy_seconds += seconds;
  lane.busy_until = start;
  for (const Step::Share& share : step.shares) {
    const Clock::time_point end = lane.busy_until + length / std::ssize(step.shares);
    share.job->timings.spans.push_back({step.stage, share.index, lane.name, lane.busy_until, end});
    lane.busy_until = end;
  }
}

}  // namespace

bool Scheduler::witness_grew(const Preparation& task, VariableRange final) {
  Partition& partition = task.job->partitions[*task.partition];
  if (partition.phase() != Phase::preparing) return false;
  const bool had_a_range = early_range(*task.job, partition).has_value();
  partition.final = final;
  return !had_a_range && early_range(*task.job, partition);
}

// A job's quotients come first. Each uploads its witness while the one before it runs, and the sums then find a whole
// batch on the device. A job that is not ready holds no lane up, unless it has begun there and its next witness is in
// the making: a later job's step would delay it for longer than that takes.
std::optional<Step> Scheduler::next_step(const Lane& lane) {
  for (Job* job : jobs_.front()) {
    CardCopy* key = may_run(*job, lane) ? keys_.ready(job->key(), lane) : nullptr;
    if (key == nullptr) continue;
    for (Partition& partition : job->partitions) {
      if (partition.is_bound_to(lane) && partition.attempt.identity != key->identity) restart_and_wake(partition);
    }

    Offer offer(*job, lane, *key);
    if (offer.quotient && offer.awaiting_sums < key->plan.batch) return std::move(offer.quotient);
    if (offer.range) return std::move(offer.range);
    if (offer.batch.size() == key->plan.batch || (!offer.batch.empty() && !offer.more_are_coming)) {
      Step step{Stage::sums, key, std::move(offer.batch)};
      fill_batch(step, lane);
      return step;
    }
    if (offer.has_begun_early || !offer.batch.empty()) return {};
  }
  return {};
}

// Gives the room that is left in a pass of sums to ready jobs of the same key and priority.
void Scheduler::fill_batch(Step& step, const Lane& lane) {
  const Job& leader = *step.shares.front().job;
  for (Job* job : jobs_.front()) {
    if (!leader.precedes(*job) || job->rank() != leader.rank()) continue;
    if (!job->has_key(leader.key()) || !may_run(*job, lane)) continue;
    for (uint32_t index = 0; index < job->partitions.size() && step.shares.size() < step.key->plan.batch; ++index) {
      const Partition& partition = job->partitions[index];
      const Attempt& attempt = partition.attempt;
      const bool agrees = attempt.lane == nullptr || (attempt.lane == &lane && attempt.identity == step.key->identity);
      if (partition.is_whole() && agrees && !attempt.sums_begun()) step.shares.push_back({job, index});
    }
  }
}

Step* Scheduler::begin_step(Lane& lane) {
  if (lane.suspect || lane.steps.size() >= kStepsInFlight) return nullptr;
  std::optional<Step> next = next_step(lane);
  if (!next) return nullptr;
  Step& step = lane.steps.emplace_back(std::move(*next));
  step.started = now_();
  cards_busy_.at(lane.ordinal).start(step.started);
  step.plain = lane.why_plain.has_value();
  lane.has_fast_methods = lane.has_fast_methods || step.key->loaded->has_fast_methods();
  ++step.key->users;
  if (!step.shares.front().job->options.transient) KeyCache::note_use(*step.key, step.started);
  for (Step::Share& share : step.shares) begin_share(step, share, lane);
  return &step;
}

void Scheduler::restart_and_wake(Partition& partition) {
  partition.restart();
  deferred_.wake_others = true;
}

void Scheduler::fail_step(Lane& lane, Step& step, const Failure& failure) {
  step.failed = true;
  lane.suspect = lane.suspect || failure.fault == Fault::device;  // even if no job waits for it any more
  for (const Step::Share& share : step.shares) {
    if (share.is_stale()) continue;
    recover(*share.job, {lane, step.key->identity, &share.partition()}, failure);
  }
}

// The backend has read the witnesses.
void Scheduler::end_launch(Lane& lane, Step& step, const Result& result) {
  step.launched = true;
  if (result) fail_step(lane, step, *result);
  for (const Step::Share& share : step.shares) --share.partition().users;
  for (const Step::Share& share : step.shares) after_change(*share.job);
}

Step* Scheduler::step_to_collect(Lane& lane) {
  return !lane.steps.empty() && lane.steps.front().launched ? &lane.steps.front() : nullptr;
}

void Scheduler::end_step(Lane& lane, const groth16::Timed<std::vector<groth16::Points>>& points, const Result& result) {
  Step& step = lane.steps.front();
  if (result) fail_step(lane, step, *result);
  if (!step.failed) record_time(step, lane, points.seconds, now_());
  cards_busy_.at(lane.ordinal).stop(now_());
  for (size_t i = 0; i < step.shares.size(); ++i) {
    const Step::Share& share = step.shares[i];
    --share.job->holders;
    if (step.failed || share.is_stale()) continue;
    Attempt& attempt = share.partition().attempt;
    if (step.stage == Stage::quotient) attempt.points.h = points.value[i].h;
    if (step.stage == Stage::sums) attempt.points.sums += points.value[i].sums;
    if (--attempt.steps_under_way == 0 && !attempt.has_steps_left()) share.partition().move_to(Phase::checking);
  }
  for (const Step::Share& share : step.shares) after_change(*share.job);
  --step.key->users;
  if (!step.shares.empty() && !step.shares.front().job->options.transient) KeyCache::note_use(*step.key, now_());
  lane.steps.pop_front();
}

}  // namespace filprove::engine
