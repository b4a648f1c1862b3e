// What a daemon that has been told to stop still owes its callers.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "server/call.hpp"

namespace filprove::server {

class Drain {
 public:
  struct Work {
    bool late;  // it came after begin()
  };

  // The work that a call has brought is unfinished while a copy of its ticket lives. None may outlive this object.
  using Ticket = std::shared_ptr<const Work>;
  Ticket enter();

  void begin();
  bool has_begun() const;
  void wait_for_early_work();
  bool wait_for_all_work(std::chrono::milliseconds limit);  // false if the limit came first

  // Leaves a call unanswered until release_held(), which tells it to try again.
  void hold(CallPtr call);
  void release_held();

 private:
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  bool begun_ = false;
  size_t early_ = 0, late_ = 0;
  std::vector<CallPtr> held_;
};

}  // namespace filprove::server
