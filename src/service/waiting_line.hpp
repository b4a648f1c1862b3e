// Calls that wait for room in their queue, in order of arrival.
//
// The queues' limits exist to bound memory, so the line keeps only kMostKeptBytes of requests. Beyond that it keeps the
// call and drops its request. When such a call's turn comes it is refused, and the room is kept for its retry.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "service/held_call.hpp"

namespace filprove::service {

// It has no thread. Any thread may call any method.
class WaitingLine {
 public:
  static constexpr uint64_t kMostKeptBytes = 128 * kMiB;  // two full WindowPoSts or PoReps
  static constexpr std::chrono::minutes kTimeToRetry{2};

  WaitingLine(QueueSpace& space, ReadClock now) : space_(space), now_(std::move(now)) {}

  // Room for the request. If this is null, the call has joined the line.
  QueueSpace::Reservation reserve_or_wait(const Submission& submission, const CallerPtr& caller);

  // The calls that have room now. It refuses those that have waited for their longest_hold().
  std::vector<HeldCall> advance();

  void describe(std::vector<JobStatus>& jobs) const;  // It adds its calls.
  uint64_t kept_bytes() const;

 private:
  struct Entry {
    HeldCall call;  // with no request, if that was dropped
    JobStatus status;
    Clock::time_point since;
  };
  struct KeptRoom {
    QueueSpace::Reservation reservation;
    Clock::time_point until;
  };

  QueueSpace& space_;
  const ReadClock now_;

  mutable std::mutex mutex_;
  std::array<std::list<Entry>, QueueSpace::kQueues> lines_;
  std::multimap<std::pair<filecoin::Kind, std::string>, KeptRoom> kept_rooms_;  // by label, which a retry repeats
  uint64_t kept_bytes_ = 0;
};

}  // namespace filprove::service
