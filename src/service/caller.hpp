// Whoever waits for an answer, in any protocol.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "filecoin/engine.hpp"

namespace filprove::service {

enum class Refusal { queue_full, restarting };

// Who asks to stop a job.
struct Peer {
  std::string name;                 // as Submission::peer: "ipv4:10.0.0.5:41234"
  bool is_local_or_listed = false;  // on this machine, in a network that the provider has listed, or with a certificate

  // Three cancelled C2s make Lotus seal a sector again, so any other peer may stop only what its own host has asked
  // for.
  static std::string host_of(const std::string& peer) { return peer.substr(0, peer.rfind(':')); }
  bool may_stop_job_of(const std::string& host) const { return is_local_or_listed || host_of(name) == host; }
};

enum class Cancellation { unknown_job, not_allowed, was_not_running, was_running };

// Any thread may call any method, and none waits. An answer to one who no longer waits is dropped.
class Caller {
 public:
  virtual ~Caller() = default;

  // Until it has an answer or has hung up. The service may hold a lock, so this must not call back.
  virtual bool is_waiting() const = 0;

  // Runs `action` if it hangs up before it has an answer: here and now, if it already has.
  virtual void on_hang_up(std::function<void()> action) = 0;

  virtual void deliver(const std::string& job_id, const filecoin::Outcome& outcome) = 0;
  virtual void refuse(Refusal why, const std::string& message) = 0;
};

using CallerPtr = std::shared_ptr<Caller>;

// Callers who wait for the same thing. It forgets those who have left, at an amortised cost of O(1) a call.
class WaitingList {
 public:
  void add(CallerPtr caller);
  bool anyone_waits();

  auto begin() const { return callers_.begin(); }
  auto end() const { return callers_.end(); }

 private:
  std::vector<CallerPtr> callers_;
  size_t sweep_at_ = 0;
};

}  // namespace filprove::service
