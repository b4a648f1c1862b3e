#include "service/stored_jobs.hpp"

#include "service/prove_and_wait.hpp"

namespace filprove::service {

constexpr auto kLookForDueJobsEvery = std::chrono::milliseconds(200);

StoredJobs::StoredJobs(Service& service, size_t at_once) : service_(service) {
  while (threads_.size() < at_once) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

// All at once, so that none takes up a job in place of one that has stopped.
StoredJobs::~StoredJobs() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void StoredJobs::add(Job job) {
  const std::lock_guard lock(mutex_);
  entries_.push_back({std::move(job)});
  added_.notify_one();
}

void StoredJobs::work(const std::stop_token& stop) {
  while (const std::optional<Position> position = take(stop)) {
    Entry& entry = **position;
    try {
      entry.job.on_result(prove(entry, stop), "");
    } catch (const NotAdmitted&) {
      put_back(entry, kForRoom);
      continue;
    } catch (const std::exception& failure) {
      if (stop.stop_requested()) return;
      if (classify(failure) == FailureClass::passing) {
        entry.has_failed = true;
        entry.job.on_passing_failure(failure.what());
        put_back(entry, kAfterAFault);
        continue;
      }
      entry.job.on_result({}, failure.what());
    }
    const std::lock_guard lock(mutex_);
    entries_.erase(*position);
  }
}

std::optional<StoredJobs::Position> StoredJobs::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Position next;
  const auto finds_one = [&] {
    const uint64_t improvements = service_.monitor().improvements();
    next = std::ranges::find_if(entries_, [&, now = service_.now()](const Entry& entry) {
      return !entry.is_being_tried && (now >= entry.due || entry.improvements != improvements);
    });
    return next != entries_.end() && !service_.is_draining();
  };
  while (!stop.stop_requested()) {
    if (!added_.wait_for(lock, stop, kLookForDueJobsEvery, finds_one) || stop.stop_requested()) continue;
    next->is_being_tried = true;
    next->improvements = service_.monitor().improvements();
    return next;
  }
  return {};
}

Bytes StoredJobs::prove(const Entry& entry, const std::stop_token& stop) {
  const Drain::Ticket ticket = service_.enter();
  if (ticket->late) throw NotAdmitted("it is left for the next daemon");
  Submission submission = Submission::of(entry.job.read(), entry.job.label, entry.job.peer);
  submission.is_retry = entry.has_failed;
  return prove_and_wait(service_, ticket, std::move(submission), stop);
}

void StoredJobs::put_back(Entry& entry, const Backoff& pauses) {
  const std::lock_guard lock(mutex_);
  entry.is_being_tried = false;
  entry.due = service_.now() + pauses.after(++entry.tries);
}

}  // namespace filprove::service
