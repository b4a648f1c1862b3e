#include "server/drain.hpp"

#include <utility>

namespace filprove::server {

Drain::Ticket Drain::enter() {
  const auto leave = [this](const Work* work) {
    const std::unique_ptr<const Work> owner(work);
    const std::lock_guard lock(mutex_);
    --(work->late ? late_ : early_);
    finished_.notify_all();
  };
  const std::lock_guard lock(mutex_);
  ++(begun_ ? late_ : early_);
  return {new Work{.late = begun_}, leave};
}

void Drain::begin() {
  const std::lock_guard lock(mutex_);
  begun_ = true;
}

bool Drain::has_begun() const {
  const std::lock_guard lock(mutex_);
  return begun_;
}

void Drain::wait_for_early_work() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return early_ == 0; });
}

bool Drain::wait_for_all_work(std::chrono::milliseconds limit) {
  std::unique_lock lock(mutex_);
  return finished_.wait_for(lock, limit, [&] { return early_ + late_ == 0; });
}

void Drain::hold(CallPtr call) {
  const std::lock_guard lock(mutex_);
  std::erase_if(held_, [](const CallPtr& held) { return !held->is_open(); });
  held_.push_back(std::move(call));
}

void Drain::release_held() {
  std::unique_lock lock(mutex_);
  const std::vector<CallPtr> held = std::exchange(held_, {});
  lock.unlock();
  for (const CallPtr& call : held) call->refuse(Code::unavailable, "the daemon is restarting: try again");
}

}  // namespace filprove::server
