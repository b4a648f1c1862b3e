#include "engine/job.hpp"

#include <algorithm>

#include "engine/lane.hpp"

namespace filprove::engine {

Track track_for(filecoin::Kind kind, Priority priority) {
  if (kind == filecoin::Kind::winning_post && priority == Priority::critical) return Track::urgent;
  return priority >= Priority::high ? Track::deadline : Track::sealing;
}

void Partition::return_witness(MemoryBudget& budget) {
  if (buffer) budget.take_back(std::move(*buffer));
  buffer.reset();
}

void Job::fail(const Failure& cause) {
  if (!failure) failure = cause;
}

bool Job::uses(const Lane& lane) const {
  return !failure && !lane.retired && lane.urgent == (track == Track::urgent) &&
         std::ranges::count(shunned, &lane) == 0;
}

bool Job::needs_key_on(const Lane& lane) const {
  if (!circuit || !uses(lane)) return false;
  return preload || std::ranges::any_of(partitions, [&](const Partition& p) { return p.has_steps_for(lane); });
}

uint64_t Job::witness_bytes_wanted() const {
  return std::ranges::count_if(partitions, &Partition::has_steps_left) * witness_bytes_each();
}

uint64_t Job::witness_bytes_held() const {
  uint64_t bytes = 0;
  for (const Partition& partition : partitions) bytes += partition.buffer ? partition.buffer->bytes : 0;
  return bytes;
}

void Job::return_witnesses(MemoryBudget& budget) {
  for (Partition& partition : partitions) partition.return_witness(budget);
}

bool Job::is_computed() const {
  return phase == Phase::proving && std::ranges::all_of(partitions, [](const Partition& p) { return p.h && p.sums; });
}

bool Job::is_proved() const {
  return !partitions.empty() && std::ranges::all_of(partitions, [](const Partition& p) { return p.proof.has_value(); });
}

JobStatus Job::status(Clock::time_point now) const {
  JobStatus status{id, kind, priority, running, circuit_id, {}, timings};
  status.timings.ended = now;
  for (const Partition& partition : partitions) {
    PartitionState state = phase == Phase::proving ? PartitionState::witnessed : PartitionState::waiting;
    if (partition.lane != nullptr) state = PartitionState::on_lane;
    if (partition.h && partition.sums) state = PartitionState::computed;
    if (partition.proof) state = PartitionState::verified;
    status.partitions.push_back(state);
  }
  return status;
}

Outcome Job::outcome() const {
  Outcome outcome{.id = id, .failure = failure, .circuit = circuit_id, .timings = timings};
  if (task) outcome.statement = task->statement();
  if (failure) return outcome;
  for (const Partition& partition : partitions) {
    outcome.proof.insert(outcome.proof.end(), partition.proof.value().begin(), partition.proof.value().end());
  }
  return outcome;
}

}  // namespace filprove::engine
