#include "engine/job.hpp"

#include <algorithm>

#include "engine/lane.hpp"

namespace filprove::engine {

unsigned Job::strikes_against(const Lane& lane) const {
  const auto found = strikes.find(lane.ordinal);
  return found == strikes.end() ? 0 : found->second;
}

bool Job::uses(const Lane& lane) const { return !failure && lanes[lane.index]; }

bool Job::needs_key_on(const Lane& lane) const {
  if (!description.key || !uses(lane)) return false;
  return options.preload || std::ranges::any_of(partitions, [&](const Partition& p) { return p.has_steps_for(lane); });
}

bool Job::needs(KeyId key, const Lane* lane) const {
  if (!has_key(key)) return false;
  if (lane != nullptr) return needs_key_on(*lane);
  const auto has_steps_left = [](const Partition& p) { return p.attempt.has_steps_left(); };
  const bool is_for_the_urgent_lane = options.urgent && options.preload;
  return !failure && !is_for_the_urgent_lane && (options.preload || std::ranges::any_of(partitions, has_steps_left));
}

size_t Job::count(Phase phase) const { return std::ranges::count(partitions, phase, &Partition::phase); }

size_t Job::witnesses_wanted() const {
  return std::min(count(Phase::waiting), description.window - (witnesses_held() - witnesses_given_up()));
}

size_t Job::witnesses_held() const {
  return std::ranges::count_if(partitions, [](const Partition& p) { return p.buffer.has_value(); });
}

size_t Job::witnesses_given_up() const {
  return std::ranges::count_if(
      partitions, [&](const Partition& p) { return p.buffer && (failure || p.phase() == Phase::waiting); });
}

JobStatus Job::status(Clock::time_point now) const {
  using enum PartitionState;
  constexpr std::array kShown{waiting, waiting, witnessed, on_lane, computed, verified};  // by Phase

  JobStatus status{id, options.tag, options.priority, running, {}, {}, timings};
  if (description.key) status.key = key();
  status.timings.ended = now;
  for (const Partition& partition : partitions) status.partitions.push_back(kShown[size_t(partition.phase())]);
  return status;
}

}  // namespace filprove::engine
