// Holds a call whose job has failed for a passing cause, and says when to try it again.
//
// Each try is a job of its own, with the id of the first. The call keeps its room in the queue from one to the next,
// and holds no ticket between them, so a drain does not wait for the cause to pass: it sends the caller on to the next
// daemon.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "service/drain.hpp"
#include "service/failure_class.hpp"
#include "service/held_call.hpp"
#include "service/readiness.hpp"

namespace filprove::service {

// It has no thread. Any thread may call any method. The jobs must end before this object does.
class Retries {
 public:
  static constexpr Backoff kPauses{std::chrono::seconds(1), std::chrono::seconds(16)};

  // A Curio process with 10 calls under way starts no PoSt. So only this many of a peer's sealing calls get their
  // longest_hold(), and the others end about as often as proofs would.
  static constexpr size_t kMostLongHolds = 8;
  static constexpr std::chrono::seconds kBriefHold{30};

  Retries(Drain& drain, ReadClock now) : drain_(drain), now_(std::move(now)) {}

  // The same call, for its first job, with a caller that keeps passing failures from the real one.
  HeldCall shield(HeldCall call);

  // The calls to try again now. Those that have been held for long enough get their last failure instead.
  // All are due if readiness's count of improvements has grown since their last try began.
  std::vector<HeldCall> take_due(uint64_t improvements = 0);

  Cancellation cancel(const std::string& job_id, const Peer& peer);

  // Of the calls that have failed at least once. One whose try is among `jobs` already is not added again.
  void describe(std::vector<JobStatus>& jobs) const;
  std::vector<Concern> concerns() const;

  bool has_call(filecoin::Kind kind) const;  // failed or not

 private:
  class Shield;

  struct Entry {
    HeldCall call;
    CallerPtr shield;
    uint64_t improvements = 0;

    // From its first failure on.
    std::optional<filecoin::Outcome> failed;
    Clock::time_point held_since;
    unsigned failures = 0;
    std::optional<Clock::time_point> next_try;  // empty while it has a job
  };

  void hold(uint64_t serial, const std::string& job_id, const filecoin::Outcome& outcome);
  void forget(uint64_t serial);

  Drain& drain_;
  const ReadClock now_;

  mutable std::mutex mutex_;
  std::map<uint64_t, Entry> calls_;  // in order of arrival
  uint64_t last_serial_ = 0, improvements_ = 0;
};

}  // namespace filprove::service
