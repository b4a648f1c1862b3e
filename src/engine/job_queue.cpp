#include "engine/job_queue.hpp"

#include <algorithm>

namespace filprove::engine {

JobQueue::Queue& JobQueue::queue_of(const Job& job) {
  if (job.state == JobState::begun) return begun_;
  if (job.state == JobState::undescribed) return undescribed_[size_t(job.track)];
  return (job.state == JobState::backlog ? backlog_ : ended_)[size_t(job.track)];
}

Job& JobQueue::add(Job job) {
  const JobId id = job.id;
  Job& added = jobs_.emplace(id, std::move(job)).first->second;
  queue_of(added).insert(&added);
  if (added.is_listed()) peers_of(added).push_back(id);
  front_.reset();
  return added;
}

void JobQueue::move_to(Job& job, JobState state) {
  if (job.state == state) return;
  queue_of(job).erase(&job);
  if (job.state == JobState::backlog) {
    Queue& queue = backlog_of(job.key(), job.options.urgent);
    queue.erase(&job);
    if (queue.empty()) backlog_by_key_.erase({job.key(), job.options.urgent});
  }
  job.state = state;
  queue_of(job).insert(&job);
  if (state == JobState::backlog) backlog_of(job.key(), job.options.urgent).insert(&job);
  front_.reset();
}

Job JobQueue::remove(Job& job) {
  unrank(job);
  queue_of(job).erase(&job);
  return std::move(jobs_.extract(job.id).mapped());
}

void JobQueue::fail(Job& job, const Failure& cause) {
  if (!job.failure) job.failure = cause;
  unrank(job);
}

void JobQueue::unrank(const Job& job) {
  std::deque<JobId>& peers = peers_of(job);
  const auto [first, last] = std::ranges::equal_range(peers, job.id);
  peers.erase(first, last);
}

Job* JobQueue::find(JobId id) {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : &found->second;
}

const std::vector<Job*>& JobQueue::front() {
  if (!front_) {
    front_.emplace(begun_.begin(), begun_.end());
    for (const Track track : kTracks) {
      for (const Queue* queue : {&undescribed_[size_t(track)], &backlog_[size_t(track)]}) {
        if (!queue->empty()) front_->push_back(*queue->begin());
      }
    }
    std::ranges::sort(*front_, InOrder{});
  }
  visits_ += front_->size();
  return *front_;
}

std::vector<Job*> JobQueue::all() {
  std::vector<Job*> jobs;
  jobs.reserve(jobs_.size());
  for (auto& [id, job] : jobs_) jobs.push_back(&job);
  std::ranges::sort(jobs, InOrder{});
  visits_ += jobs.size();
  return jobs;
}

// All jobs in one of a key's backlogs use the same lanes, so the first speaks for the rest.
Job* JobQueue::claimant(KeyId key, const Lane* lane) {
  Job* foremost = nullptr;
  const auto consider = [&](Job* job) {
    if ((foremost == nullptr || job->precedes(*foremost)) && job->needs(key, lane)) foremost = job;
  };
  std::ranges::for_each(front(), consider);
  for (const bool urgent : {false, true}) {
    const auto queue = backlog_by_key_.find({key, urgent});
    if (queue != backlog_by_key_.end()) consider(*queue->second.begin());
  }
  return foremost;
}

Job* JobQueue::next_ended(Track track) {
  const Queue& queue = ended_[size_t(track)];
  return queue.empty() ? nullptr : *queue.begin();
}

size_t JobQueue::position(JobId id) {
  const Job* job = find(id);
  if (job == nullptr) return 0;
  const std::deque<JobId>& peers = peers_of(*job);
  size_t ahead = std::ranges::lower_bound(peers, id) - peers.begin();
  const auto& ranks = ranks_[job->options.urgent ? 1 : 0];
  for (size_t higher = size_t(job->options.priority) + 1; higher < ranks.size(); ++higher)
    ahead += ranks[higher].size();
  return ahead;
}

}  // namespace filprove::engine
