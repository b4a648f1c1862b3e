// A lane's steps. One thread starts them, and another waits for their results.
#include "engine/derived_keys.hpp"
#include "engine/health.hpp"
#include "engine/scheduler.hpp"
#include "engine/workers.hpp"

namespace filprove::engine {
namespace {

void bind(const Step& step, Lane& lane) {
  ++step.key->steps;
  for (const Step::Share& share : step.shares) {
    ++share.job->holders;
    ++share.job->witness_readers;
    Partition& partition = share.partition();
    partition.lane = &lane;
    partition.key = step.key->verifying_key;
    const bool begun = partition.quotient_started || partition.sums_started;
    if (begun && partition.derived != step.key->derived) partition.spoilt = true;
    partition.derived = step.key->derived;
    (step.stage == Stage::quotient ? partition.quotient_started : partition.sums_started) = true;
  }
}

// The backend has read them. They stay only for steps that are still to come, unless their job has been displaced.
void release_witnesses(const Step& step, MemoryBudget& budget) {
  for (const Step::Share& share : step.shares) {
    Job& job = *share.job;
    if (step.failure) job.fail(*step.failure);
    if (!share.partition().has_steps_left()) share.partition().return_witness(budget);
    if (--job.witness_readers == 0 && job.phase == Phase::decoded) job.return_witnesses(budget);
  }
}

// The device began the step once it had it and had ended the one before.
void record_time(const Step& step, Lane& lane, BusyTime& card, double seconds) {
  const Clock::time_point start = std::max(step.started, lane.busy_until);
  const auto length = std::min(std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds)),
                               Clock::now() - start);
  lane.busy_seconds += seconds;
  card.add(start, start + length);
  lane.busy_until = start;
  for (const Step::Share& share : step.shares) {
    const Clock::time_point end = lane.busy_until + length / std::ssize(step.shares);
    share.job->timings.spans.push_back({step.stage, share.index, lane.name, lane.busy_until, end});
    lane.busy_until = end;
  }
}

// Infinity stands in for the results. Those partitions are then computed again, under the official key.
void spoil(State& state, Lock& lock, Step& step) {
  const Failure failure = *std::exchange(step.failure, std::nullopt);
  step.spoilt = true;
  distrust(state, lock, step.key->circuit, step.key->derived, failure.message);
  for (const Step::Share& share : step.shares) {
    share.partition().spoilt = true;
    if (step.stage == Stage::quotient) share.partition().h.emplace();
    if (step.stage == Stage::sums) share.partition().sums.emplace();
  }
}

void take_result(State& state, Lock& lock, Lane& lane, Step& step) {
  groth16::Timed<G1> h{};
  groth16::Timed<std::vector<groth16::Sums>> sums{};
  step.failure = state.attempt(lock, step.stage, &lane, [&] {
    if (step.stage == Stage::quotient) {
      h = step.h.get();
    } else {
      sums = step.sums.get();
    }
  });
  lane.suspect_after(step.failure);
  if (step.failure) return;

  if (step.stage == Stage::quotient) step.shares.front().partition().h = h.value;
  for (size_t i = 0; i < sums.value.size(); ++i) step.shares[i].partition().sums = sums.value[i];
  record_time(step, lane, state.cards_busy.at(lane.ordinal), h.seconds + sums.seconds);
}

}  // namespace

bool start_step(State& state, Lock& lock, Lane& lane) {
  if (lane.retired || lane.steps.size() >= (lane.suspect ? 1 : kStepsInFlight)) return false;
  if (lane.suspect) {
    examine(state, lock, lane);
    return true;
  }
  std::optional<Step> next = next_step(state, lane);
  if (!next) return false;

  Step& step = lane.steps.emplace_back(std::move(*next));
  step.started = Clock::now();
  bind(step, lane);
  std::vector<const r1cs::Witness*> witnesses;
  witnesses.reserve(step.shares.size());
  for (const Step::Share& share : step.shares) witnesses.push_back(share.partition().buffer->witness.get());

  groth16::LoadedKey& key = *step.key->loaded;
  const groth16::VariableRange all{0, step.shares.front().job->circuit->variables()};
  step.failure = state.attempt(lock, step.stage, &lane, [&] {
    if (step.stage == Stage::quotient) {
      step.h = lane.backend.quotient(key, *witnesses.front());
    } else {
      step.sums = lane.backend.sums(key, witnesses, all);
    }
  });
  if (step.failure && !step.key->derived.empty() && is_of_a_file(step.failure->fault)) spoil(state, lock, step);
  step.launched = true;
  lane.suspect_after(step.failure);

  release_witnesses(step, state.budget_of(lane));
  return true;
}

bool collect_step(State& state, Lock& lock, Lane& lane) {
  if (lane.steps.empty() || !lane.steps.front().launched) return false;
  Step& step = lane.steps.front();
  if (!step.failure && !step.spoilt) take_result(state, lock, lane, step);

  for (const Step::Share& share : step.shares) {
    if (step.failure) share.job->fail(*step.failure);
    --share.job->holders;
  }
  if (step.failure && step.failure->fault == Fault::key) step.key->leaving = true;  // its file has gone bad
  --step.key->steps;
  step.key->last_used = Clock::now();
  lane.steps.pop_front();
  return true;
}

}  // namespace filprove::engine
