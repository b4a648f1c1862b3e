#include "service/waiting_line.hpp"

#include "base/log.hpp"

namespace filprove::service {

QueueSpace::Reservation WaitingLine::reserve_or_wait(const Submission& submission, const CallerPtr& caller) {
  const filecoin::Kind kind = submission.request->kind;
  const std::lock_guard lock(mutex_);
  std::list<Entry>& line = lines_[QueueSpace::queue_of(kind)];
  if (auto kept = kept_rooms_.extract({kind, submission.label})) return std::move(kept.mapped().reservation);
  if (auto reservation = line.empty() ? space_.reserve(kind, submission.bytes) : nullptr) return reservation;

  Entry& entry = line.emplace_back(Entry{{submission, caller}, job_status("", submission), now_()});
  if (kept_bytes_ + submission.bytes <= kMostKeptBytes) {
    kept_bytes_ += submission.bytes;
  } else {
    entry.call.submission.request.reset();
  }
  return nullptr;
}

std::vector<HeldCall> WaitingLine::advance() {
  const Clock::time_point now = now_();
  std::list<Entry> leaving;
  std::unique_lock lock(mutex_);
  std::erase_if(kept_rooms_, [&](const auto& kept) { return kept.second.until <= now; });
  for (std::list<Entry>& line : lines_) {
    for (auto next = line.begin(); next != line.end();) {
      const auto entry = next++;
      auto& [submission, caller, reservation] = entry->call;
      const filecoin::Kind kind = entry->status.kind;
      const bool waits = caller->is_waiting();
      if (waits && entry == line.begin()) reservation = space_.reserve(kind, submission.bytes);
      if (waits && !reservation && now < entry->since + longest_hold(kind)) continue;
      if (submission.request) {
        kept_bytes_ -= submission.bytes;
      } else if (reservation) {
        kept_rooms_.insert({{kind, submission.label}, {reservation, now + kTimeToRetry}});
      }
      leaving.splice(leaving.end(), line, entry);
    }
  }
  lock.unlock();

  std::vector<HeldCall> admitted;
  for (auto& [call, status, since] : leaving) {
    if (!call.caller->is_waiting()) continue;
    if (call.reservation && call.submission.request) {
      admitted.push_back(std::move(call));
      continue;
    }
    const std::string reason = call.reservation ? "the queue was full, and has room now: send the request again"
                                                : space_.why_full(status.kind, call.submission.bytes);
    log::warn("{} is refused: {}", call.submission.origin(), reason);
    call.caller->refuse(Refusal::queue_full, reason);
  }
  return admitted;
}

void WaitingLine::describe(std::vector<JobStatus>& jobs) const {
  const std::lock_guard lock(mutex_);
  for (const std::list<Entry>& line : lines_) {
    for (const Entry& entry : line) {
      jobs.push_back(held_status(entry.status, now_() - entry.since, {Fault::memory, "its queue is full"}));
    }
  }
}

uint64_t WaitingLine::kept_bytes() const {
  const std::lock_guard lock(mutex_);
  return kept_bytes_;
}

}  // namespace filprove::service
