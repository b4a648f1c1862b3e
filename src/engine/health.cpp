#include "engine/health.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "filecoin/synthetic.hpp"
#include "groth16/prover.hpp"
#include "groth16/test_key.hpp"
#include "groth16/verifier.hpp"

namespace filprove::engine {
namespace {

constexpr filecoin::CircuitId kProbe{filecoin::Kind::window_post, 2 * kKiB};
constexpr groth16::Budget kProbeBudget{.device_bytes = 128 * kMiB, .host_bytes = 128 * kMiB};

bool has_a_lane(State& state, const Job& job) {
  return std::ranges::any_of(state.lanes, [&](const Lane& lane) { return job.uses(lane); });
}

void unbind(Job& job, const Lane& lane) {
  for (Partition& partition : job.partitions) {
    if (partition.lane == &lane && partition.has_steps_left()) partition.lane = nullptr;
  }
}

void retire(State& state, Lock& lock, Lane& lane, const std::string& cause) {
  lane.retired = cause;
  for (Key& key : state.keys.all()) key.leaving = key.leaving || key.lane == &lane;
  for (Lane& other : state.lanes) {
    if (other.ordinal == lane.ordinal && !other.retired) other.suspect = true;
  }
  for (Job& job : state.jobs) {
    unbind(job, lane);
    fail_if_stranded(state, job);
  }
  const bool was_the_last =
      !lane.urgent && std::ranges::all_of(state.lanes, [](const Lane& other) { return other.urgent || other.retired; });
  state.unlocked(lock, [&] {
    log::error("{} is out of service: {}", lane.card, cause);
    if (was_the_last && state.options.on_no_lane_left) state.options.on_no_lane_left();
  });
}

}  // namespace

void prove_probe(groth16::Backend& backend, ThreadPool& pool) {
  if (backend.is_lost()) fail(Fault::device, "it has met an error that only a restart can clear");
  const std::shared_ptr<const r1cs::Circuit> circuit = filecoin::circuit(kProbe);
  const auto task = filecoin::decode(filecoin::synthetic_request(kProbe, {}, pool), pool);
  r1cs::Witness witness(circuit->wide());
  task->witness(0, witness, pool);

  const groth16::TestKey key(circuit, backend, pool);
  const auto loaded = backend.load(key, circuit, backend.plan(*circuit, 1, kProbeBudget), {});
  const groth16::ProofBytes proof =
      groth16::prove_unchecked(backend, *loaded, key.verifying_key(), witness, groth16::Blinding::fresh());
  if (groth16::verify(key.verifying_key(), task->public_inputs(0), proof) != groth16::Verdict::valid) {
    fail(Fault::device, "it got a small test proof wrong");
  }
}

bool turn_away(State& state, Job& job, const Lane& lane) {
  job.shunned.push_back(&lane);
  if (!has_a_lane(state, job)) {
    job.shunned.pop_back();
    return false;
  }
  unbind(job, lane);
  return true;
}

void fail_if_stranded(State& state, Job& job) {
  if (job.failure || has_a_lane(state, job)) return;
  job.shunned.clear();
  if (has_a_lane(state, job)) return;
  const Lane& lane = job.track == Track::urgent ? state.lanes.back() : state.lanes.front();
  job.fail({Fault::device, "no lane is left: " + lane.card + " is out of service, as " + lane.retired.value(),
            job.last_stage(), lane.card});
}

// Want of memory says nothing about a card's health.
void examine(State& state, Lock& lock, Lane& lane) {
  const std::optional<Failure> failure =
      state.attempt(lock, Stage::verify, &lane, [&] { prove_probe(lane.backend, lane.pool); });
  lane.suspect = false;
  if (failure && failure->fault != Fault::memory) retire(state, lock, lane, failure->message);
}

}  // namespace filprove::engine
