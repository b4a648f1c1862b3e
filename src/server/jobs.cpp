#include "server/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace filprove::server {
namespace {

bool is_post(filecoin::Kind kind) {
  return kind == filecoin::Kind::window_post || kind == filecoin::Kind::winning_post;
}

// A job costs some memory however small its request is.
uint64_t weight(const Submission& submission) { return std::max(submission.bytes, 16 * kKiB); }

void forget_closed(std::vector<Waiter>& waiters) {
  std::erase_if(waiters, [](const Waiter& waiter) { return !waiter.call->is_open(); });
}

}  // namespace

Jobs::Jobs(engine::Engine& engine, Journal& journal, Limits limits)
    : engine_(engine), journal_(journal), limits_(limits), run_(std::random_device()()) {}

std::string Jobs::job_id(engine::JobId id) const { return fmt::format("{:08x}-{}", run_, id); }

std::string Jobs::label(const std::string& job_id) const {
  const std::lock_guard lock(mutex_);
  const auto job = jobs_.find(job_id);
  return job == jobs_.end() ? "" : job->second.submission.label;
}

uint64_t Jobs::queued_bytes() const {
  const std::lock_guard lock(mutex_);
  return queued_bytes_;
}

Jobs::Admission Jobs::admit(Submission submission, const Drain::Ticket& ticket, const std::optional<Waiter>& waiter) {
  const Content content{submission.request->content_hash(), submission.priority};

  std::unique_lock lock(mutex_);
  const auto same = joinable_.find(content);
  const bool joins = same != joinable_.end();
  if (const Verdict verdict = judge(submission, ticket); !joins && verdict != Verdict::accepted) return {verdict};

  Job& job = joins ? jobs_.at(same->second) : start(std::move(submission), ticket, content);
  const engine::JobId id = job.id;
  if (waiter) {
    job.waiters.push_back(*waiter);
  } else {
    ++job.claims;
  }
  lock.unlock();

  if (waiter) waiter->call->on_hang_up([this, id] { hang_up(job_id(id), false); });
  return {Verdict::accepted, job_id(id), engine_.position(id)};
}

Jobs::Verdict Jobs::judge(const Submission& submission, const Drain::Ticket& ticket) const {
  if (is_post(submission.request->kind)) return Verdict::accepted;
  if (ticket->late) return Verdict::draining;
  return jobs_.empty() || queued_bytes_ + weight(submission) <= limits_.queue_bytes ? Verdict::accepted
                                                                                    : Verdict::queue_full;
}

Jobs::Job& Jobs::start(Submission submission, const Drain::Ticket& ticket, const Content& content) {
  const engine::JobId id = engine_.submit(submission.request, submission.priority,
                                          [this](engine::Outcome outcome) { finish(std::move(outcome)); });
  const std::string name = job_id(id);
  queued_bytes_ += weight(submission);
  joinable_[content] = name;
  return jobs_[name] = {.id = id, .submission = std::move(submission), .ticket = ticket, .content = content};
}

bool Jobs::await(const std::string& job_id, const Waiter& waiter) {
  std::unique_lock lock(mutex_);
  if (const auto job = jobs_.find(job_id); job != jobs_.end()) {
    forget_closed(job->second.waiters);
    job->second.waiters.push_back(waiter);
    lock.unlock();
    waiter.call->on_hang_up([this, job_id] { hang_up(job_id, true); });
    return true;
  }

  expire_results();
  const auto result = results_.find(job_id);
  if (result == results_.end()) return false;
  const auto outcome = result->second;
  lock.unlock();
  waiter.answer(*waiter.call, *outcome, job_id);
  return true;
}

std::optional<bool> Jobs::cancel(const std::string& job_id) {
  const std::lock_guard lock(mutex_);
  if (const auto job = jobs_.find(job_id); job != jobs_.end()) return stop(job->second);
  expire_results();
  return results_.contains(job_id) ? std::optional(false) : std::nullopt;
}

void Jobs::hang_up(const std::string& job_id, bool gives_up_claim) {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(job_id);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  if (gives_up_claim && job.claims > 0) --job.claims;
  forget_closed(job.waiters);
  if (job.waiters.empty() && job.claims == 0) stop(job);
}

// The job lasts until its steps under way have ended. A retry that comes meanwhile must get a new one.
bool Jobs::stop(Job& job) {
  close_to_joiners(job);
  return engine_.cancel(job.id).value_or(false);
}

void Jobs::close_to_joiners(Job& job) {
  if (job.content) joinable_.erase(*job.content);
  job.content.reset();
}

// The journal comes first, so that whoever has the result finds it in the metrics and the log. Neither that nor the
// answers nor freeing the request happens under the lock.
void Jobs::finish(engine::Outcome outcome) {
  const std::string name = job_id(outcome.id);
  std::unique_lock lock(mutex_);
  close_to_joiners(jobs_.at(name));
  const Submission submission = jobs_.at(name).submission;
  lock.unlock();

  journal_.record(name, submission, outcome);
  outcome.statement.reset();
  const auto result = std::make_shared<const engine::Outcome>(std::move(outcome));

  lock.lock();
  const auto job = jobs_.extract(name);
  queued_bytes_ -= weight(submission);
  results_[name] = result;
  expiries_.emplace_back(engine::Clock::now() + limits_.result_ttl, name);
  expire_results();
  lock.unlock();

  for (const Waiter& waiter : job.mapped().waiters) waiter.answer(*waiter.call, *result, name);
}

void Jobs::expire_results() {
  const auto now = engine::Clock::now();
  while (!expiries_.empty() && (expiries_.size() > kMaxResults || expiries_.front().first <= now)) {
    results_.erase(expiries_.front().second);
    expiries_.pop_front();
  }
}

}  // namespace filprove::server
