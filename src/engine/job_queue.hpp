// All jobs, in order. The policy sees only the few at the front, so a decision costs the same however many wait.
#pragma once

#include <deque>
#include <set>

#include "engine/job.hpp"

namespace filprove::engine {

class JobQueue {
 public:
  Job& add(Job job);
  void move_to(Job& job, JobState state);
  Job remove(Job& job);

  // The first failure stands.
  void fail(Job& job, const Failure& cause);

  bool empty() const { return jobs_.empty(); }
  Job* find(JobId id);  // null if it has gone

  // In the order of service: the jobs that have begun, and the first of each track that waits to be described or
  // admitted. A change of any job's state ends the list's life.
  const std::vector<Job*>& front();
  std::vector<Job*> all();

  // The foremost job that needs a key on a lane, or with none its host copy. Null if there is no such job.
  Job* claimant(KeyId key, const Lane* lane);

  Job* next_ended(Track track);
  size_t position(JobId id);

  // How many jobs have been handed out in lists: the policy's work.
  uint64_t visits() const { return visits_; }

 private:
  struct InOrder {
    bool operator()(const Job* a, const Job* b) const { return a->precedes(*b); }
  };
  using Queue = std::set<Job*, InOrder>;

  Queue& queue_of(const Job& job);
  Queue& backlog_of(KeyId key, bool urgent) { return backlog_by_key_[{key, urgent}]; }
  std::deque<JobId>& peers_of(const Job& job) {
    return ranks_[job.options.urgent ? 1 : 0][size_t(job.options.priority)];
  }
  void unrank(const Job& job);

  std::map<JobId, Job> jobs_;
  std::array<Queue, kTracks.size()> undescribed_, backlog_, ended_;
  Queue begun_;
  std::map<std::pair<KeyId, bool>, Queue> backlog_by_key_;
  std::array<std::array<std::deque<JobId>, size_t(Priority::critical) + 1>, 2> ranks_;  // those that others wait for

  std::optional<std::vector<Job*>> front_;
  uint64_t visits_ = 0;
};

}  // namespace filprove::engine
