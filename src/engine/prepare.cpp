// From a request to its witnesses.
#include <algorithm>

#include "engine/key_plan.hpp"
#include "engine/scheduler.hpp"
#include "engine/workers.hpp"

namespace filprove::engine {
namespace {

// So that a job with no key, or one that would not fit even alone on the largest card, does not wait for its turn to
// fail.
std::optional<Failure> check_prospects(State& state, Lock& lock, const Job& job) {
  const Lane& lane = *std::ranges::max_element(
      state.lanes, {}, [&](const Lane& candidate) { return std::pair(job.uses(candidate), candidate.vram_total); });
  if (state.keys.stays(*job.circuit_id, lane) && job.partitions.size() <= job.circuit_id->partitions()) return {};
  const KeyWish wish{*job.circuit_id, job.partitions.size()};
  return state.attempt(lock, Stage::key, nullptr, [&] {
    if (!state.options.witnesses_before_key) state.options.keys.require_params(wish.id);
    plan_key(state, lane, wish, lane.vram_total);
  });
}

void decode(State& state, Lock& lock, Job& job) {
  const Clock::time_point start = Clock::now();
  job.phase = Phase::decoding;
  std::shared_ptr<const filecoin::Task> task;
  std::shared_ptr<const r1cs::Circuit> circuit;
  std::optional<filecoin::CircuitId> id = job.circuit_id;
  const auto failure = state.attempt(lock, Stage::decode, nullptr, [&] {
    if (const auto request = std::move(job.request)) {
      task = state.options.decode(*request, state.pool_of(job.track));
      id = task->circuit_id();
    }
    circuit = filecoin::circuit(*id);
  });
  job.timings.spans.push_back({Stage::decode, {}, "", start, Clock::now()});
  job.task = task;
  job.circuit_id = id;
  if (failure) return job.fail(*failure);

  job.partitions.resize(task ? task->partitions() : 0);
  if (const auto hopeless = check_prospects(state, lock, job)) return job.fail(*hopeless);

  job.circuit = circuit;
  job.phase = Phase::decoded;
}

// All of them before the job's first step, so that a bad Merkle path in any partition costs the GPU nothing.
void make_witnesses(State& state, Lock& lock, Job& job) {
  job.phase = Phase::witnessing;
  job.running = true;
  MemoryBudget& budget = state.budget_of(job.track);
  for (Partition& partition : job.partitions) {
    if (partition.has_steps_left()) partition.buffer = budget.lend(*job.circuit_id, job.witness_bytes_each());
  }
  std::list<WitnessBuffer> surplus = budget.shed();
  state.unlocked(lock, [&] { surplus.clear(); });

  for (uint32_t index = 0; index < job.partitions.size() && !job.failure; ++index) {
    if (!job.partitions[index].buffer) continue;
    const Clock::time_point start = Clock::now();
    std::unique_ptr<r1cs::Witness>& witness = job.partitions[index].buffer->witness;
    const auto failure = state.attempt(lock, Stage::witness, nullptr, [&] {
      if (!witness) witness = std::make_unique<r1cs::Witness>(job.circuit->wide());
      job.task->witness(index, *witness, state.pool_of(job.track));
    });
    job.timings.spans.push_back({Stage::witness, index, "", start, Clock::now()});
    if (failure) job.fail(*failure);
  }
  job.phase = Phase::proving;
}

}  // namespace

bool prepare(State& state, Lock& lock, Track track) {
  Job* job = next_to_prepare(state, track);
  if (job == nullptr) return false;
  ++job->holders;
  if (job->phase == Phase::queued) {
    decode(state, lock, *job);
  } else {
    make_witnesses(state, lock, *job);
  }
  --job->holders;
  return true;
}

}  // namespace filprove::engine
