// How a daemon that has been told to stop pays what it owes its callers.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "service/caller.hpp"
#include "service/door.hpp"

namespace filprove::service {

// Any thread may call any method.
class Drain {
 public:
  struct Work {
    bool late;  // it came after the drain began
  };

  // The work that a call has brought is unfinished while a copy of its ticket lives. None may outlive this object.
  using Ticket = std::shared_ptr<const Work>;
  Ticket enter();

  // If the caller still waits when the drain ends, refuses it then, since its retry can no longer come here.
  void hold(CallerPtr caller);

  // Returns when no work is unfinished, nobody is held, and the doors are shut. Call it once.
  void run(const std::vector<Door*>& doors);
  bool has_begun() const;

 private:
  void begin();
  void wait_for_early_work();
  bool wait_for_all_work(std::chrono::milliseconds limit);  // false if the limit came first
  void wait_for_clients_to_leave(const std::vector<Door*>& doors);
  void refuse_held();

  mutable std::mutex mutex_;
  std::condition_variable finished_;
  bool begun_ = false;
  size_t early_ = 0, late_ = 0;
  WaitingList held_;
};

}  // namespace filprove::service
