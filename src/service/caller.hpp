// Whoever waits for an answer, in any protocol.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "filecoin/engine.hpp"

namespace filprove::service {

enum class Refusal { queue_full, restarting };

// Any thread may call any method, and none waits. An answer to one who no longer waits is dropped.
class Caller {
 public:
  virtual ~Caller() = default;

  // Until it has an answer or has hung up. The service may hold a lock, so this must not call back.
  virtual bool is_waiting() const = 0;

  // Whether it is on this machine, or the provider has listed its network or given it a certificate. Only such a caller
  // may act on the jobs and keys of others. It asks the system for this machine's addresses, so it is not free.
  virtual bool is_local_or_listed() const { return false; }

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
