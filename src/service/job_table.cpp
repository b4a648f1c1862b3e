#include "service/job_table.hpp"

#include <fmt/format.h>

#include <random>

namespace filprove::service {

JobTable::JobTable(filecoin::Engine& engine, QueueSpace& space, Limits limits, Record record)
    : engine_(engine), space_(space), limits_(limits), record_(std::move(record)), id_prefix_(std::random_device()()) {}

std::string JobTable::job_id(engine::JobId id) const { return fmt::format("{:08x}-{}", id_prefix_, id); }

std::optional<Submission> JobTable::submission(const std::string& job_id) const {
  const std::lock_guard lock(mutex_);
  const auto job = jobs_.find(job_id);
  return job == jobs_.end() ? std::nullopt : std::optional(job->second.submission);
}

size_t JobTable::position(const std::string& job_id) const {
  const std::lock_guard lock(mutex_);
  const auto job = jobs_.find(job_id);
  return job == jobs_.end() ? 0 : engine_.position(job->second.id);
}

JobTable::Admission JobTable::admit(Submission submission, const Drain::Ticket& ticket, const CallerPtr& waiter,
                                    QueueSpace::Reservation reservation) {
  const Content content{submission.request->content_hash(), submission.priority};

  std::unique_lock lock(mutex_);
  const auto same = joinable_.find(content);
  const bool joins = same != joinable_.end();
  if (!joins) {
    if (is_for_next_daemon(submission.request->kind, ticket)) return {Verdict::draining};
    if (!reservation) reservation = space_.reserve(submission.request->kind, submission.bytes);
    if (!reservation) return {Verdict::queue_full};
  }

  Job& job = joins ? jobs_.at(same->second) : start(std::move(submission), ticket, std::move(reservation), content);
  const engine::JobId id = job.id;
  if (waiter) {
    job.waiters.add(waiter);
  } else {
    ++job.claims;
  }
  lock.unlock();

  if (waiter) waiter->on_hang_up([this, id] { hang_up(job_id(id), false); });
  return {Verdict::accepted, job_id(id)};
}

JobTable::Job& JobTable::start(Submission submission, const Drain::Ticket& ticket, QueueSpace::Reservation reservation,
                               const Content& content) {
  const engine::JobId id = engine_.submit(submission.request, submission.priority,
                                          [this](filecoin::Outcome outcome) { finish(std::move(outcome)); });
  const std::string name = job_id(id);
  joinable_[content] = name;
  return jobs_[name] = {.id = id,
                        .submission = std::move(submission),
                        .ticket = ticket,
                        .reservation = std::move(reservation),
                        .content = content};
}

bool JobTable::await(const std::string& job_id, const CallerPtr& waiter) {
  std::unique_lock lock(mutex_);
  if (const auto job = jobs_.find(job_id); job != jobs_.end()) {
    job->second.waiters.add(waiter);
    lock.unlock();
    waiter->on_hang_up([this, job_id] { hang_up(job_id, true); });
    return true;
  }

  expire_results();
  const auto result = results_.find(job_id);
  if (result == results_.end()) return false;
  const auto outcome = result->second;
  lock.unlock();
  waiter->deliver(job_id, *outcome);
  return true;
}

std::optional<bool> JobTable::cancel(const std::string& job_id) {
  const std::lock_guard lock(mutex_);
  if (const auto job = jobs_.find(job_id); job != jobs_.end()) return stop(job->second);
  expire_results();
  return results_.contains(job_id) ? std::optional(false) : std::nullopt;
}

void JobTable::hang_up(const std::string& job_id, bool gives_up_claim) {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(job_id);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  if (gives_up_claim && job.claims > 0) --job.claims;
  if (!job.waiters.anyone_waits() && job.claims == 0) stop(job);
}

// The job lasts until its steps under way have ended. A retry that comes meanwhile must get a new one.
bool JobTable::stop(Job& job) {
  close_to_joiners(job);
  return engine_.cancel(job.id).value_or(false);
}

void JobTable::close_to_joiners(Job& job) {
  if (job.content) joinable_.erase(*job.content);
  job.content.reset();
}

// The record comes first, so that whoever has the result finds it in the metrics and the log. Neither that nor the
// answers nor freeing the request happens under the lock.
void JobTable::finish(filecoin::Outcome outcome) {
  const std::string name = job_id(outcome.id);
  std::unique_lock lock(mutex_);
  close_to_joiners(jobs_.at(name));
  const Submission submission = jobs_.at(name).submission;
  lock.unlock();

  record_(name, submission, outcome);
  outcome.statement.reset();
  const auto result = std::make_shared<const filecoin::Outcome>(std::move(outcome));

  lock.lock();
  const auto job = jobs_.extract(name);
  job.mapped().reservation.reset();
  results_[name] = result;
  expiries_.emplace_back(Clock::now() + limits_.result_ttl, name);
  expire_results();
  lock.unlock();

  for (const CallerPtr& waiter : job.mapped().waiters) waiter->deliver(name, *result);
}

void JobTable::expire_results() {
  const auto now = Clock::now();
  while (!expiries_.empty() && (expiries_.size() > kMaxResults || expiries_.front().first <= now)) {
    results_.erase(expiries_.front().second);
    expiries_.pop_front();
  }
}

}  // namespace filprove::service
