// From a job's points to its outcome. A proof gets into a job here alone, and only once it has been verified.
#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "engine/derived_keys.hpp"
#include "engine/health.hpp"
#include "engine/workers.hpp"
#include "groth16/prover.hpp"
#include "groth16/verifier.hpp"

namespace filprove::engine {
namespace {

struct Checked {
  Span span;
  std::optional<groth16::ProofBytes> proof;  // empty if it failed
};

Checked finish_and_verify(const Job& job, uint32_t index) {
  const Clock::time_point start = Clock::now();
  const Partition& partition = job.partitions[index];
  const groth16::ProofBytes bytes =
      groth16::finish_unchecked(*partition.key, *partition.h, *partition.sums, groth16::Blinding::fresh());
  const bool valid = groth16::verify(*partition.key, job.task->public_inputs(index), bytes) == groth16::Verdict::valid;
  return {{Stage::verify, index, "", start, Clock::now()}, valid ? std::optional(bytes) : std::nullopt};
}

// A second failure may come from the loaded key, so the next job gets a fresh copy.
void give_up(State& state, Job& job, uint32_t index) {
  Lane& lane = *job.partitions[index].lane;
  lane.suspect = true;
  job.fail({Fault::device,
            fmt::format("the proof of partition {} failed its check, also when computed again: the key for {} is "
                        "damaged, or {} is faulty",
                        index, job.circuit_id->name(), lane.card),
            Stage::verify, lane.card});
  if (Key* key = state.keys.find(*job.circuit_id, lane)) key->leaving = true;
}

// From a new witness, since the fault may as well have been in the host's memory, and on another lane if there is one.
void compute_again(State& state, Lock& lock, Job& job, const std::vector<uint32_t>& indices) {
  for (const uint32_t index : indices) {
    Lane& lane = *job.partitions[index].lane;
    job.partitions[index] = {};
    if (turn_away(state, job, lane)) lane.suspect = true;
    state.unlocked(lock, [&] {
      log::warn("job {}: the proof of partition {} from {} failed its check; computing it again", job.id, index,
                lane.card);
    });
  }
  job.recomputed = true;
  job.phase = Phase::decoded;
}

// A derived key is blamed before any card is, and costs the job none of its tries. Returns whether there was one.
bool fall_back_to_official(State& state, Lock& lock, Job& job, const std::vector<uint32_t>& indices) {
  std::set<std::string> suspects;
  for (const uint32_t index : indices) suspects.insert(job.partitions[index].derived);
  suspects.erase("");
  if (suspects.empty()) return false;
  for (const std::string& suspect : suspects) {
    distrust(state, lock, *job.circuit_id, suspect, "a proof under it failed its check");
  }
  for (const uint32_t index : indices) job.partitions[index] = {};
  job.phase = Phase::decoded;
  return true;
}

// H and L add up only under one form of a key. A spoilt partition is known to be wrong, so it is not checked, and no
// card is blamed. Returns whether there was one.
bool restart_spoilt(Job& job) {
  if (std::ranges::none_of(job.partitions, &Partition::spoilt)) return false;
  for (Partition& partition : job.partitions) {
    if (partition.spoilt) partition = {};
  }
  job.phase = Phase::decoded;
  return true;
}

void verify(State& state, Lock& lock, Job& job) {
  if (restart_spoilt(job)) return;
  job.phase = Phase::verifying;
  std::vector<uint32_t> unproved;
  for (uint32_t index = 0; index < job.partitions.size(); ++index) {
    if (!job.partitions[index].proof) unproved.push_back(index);
  }
  std::vector<Checked> results(unproved.size());
  const auto failure = state.attempt(lock, Stage::verify, nullptr, [&] {
    state.pool_of(job.track).for_each(unproved.size(),
                                      [&](size_t i) { results[i] = finish_and_verify(job, unproved[i]); });
  });
  if (failure) return job.fail(*failure);

  for (const Checked& result : results) {
    job.partitions[*result.span.partition].proof = result.proof;
    job.timings.spans.push_back(result.span);
  }
  std::erase_if(unproved, [&](uint32_t index) { return job.partitions[index].proof.has_value(); });
  if (unproved.empty()) return;
  for (const uint32_t index : unproved) ++job.partitions[index].lane->wrong_proofs;
  if (fall_back_to_official(state, lock, job, unproved)) return;
  if (job.recomputed) return give_up(state, job, unproved.front());
  compute_again(state, lock, job, unproved);
}

bool is_over(State& state, const Job& job) {
  if (job.failure || job.is_proved()) return true;
  return job.preload && job.circuit && std::ranges::all_of(state.lanes, [&](const Lane& lane) {
           return !job.uses(lane) || state.keys.is_ready(*job.circuit_id, lane);
         });
}

void complete(State& state, Lock& lock, std::list<Job>::iterator job) {
  job->return_witnesses(state.budget_of(job->track));
  job->timings.ended = Clock::now();
  std::list<Job> ended;
  ended.splice(ended.end(), state.jobs, job);

  ++state.completions_running;
  state.unlocked(lock, [&] {
    Outcome outcome = job->outcome();
    const Completion done = std::move(job->done);
    ended.clear();
    done(std::move(outcome));
  });
  --state.completions_running;
}

}  // namespace

bool conclude(State& state, Lock& lock, Track track) {
  for (auto job = state.jobs.begin(); job != state.jobs.end(); ++job) {
    if (job->track != track || job->holders != 0) continue;
    if (is_over(state, *job)) {
      complete(state, lock, job);
      return true;
    }
    if (job->is_computed()) {
      verify(state, lock, *job);
      return true;
    }
  }
  return false;
}

}  // namespace filprove::engine
