#include "service/drain.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace filprove::service {
namespace {

using namespace std::chrono_literals;

// Once the doors shut, a new PoSt has to wait for the next daemon, which cannot start while this one works. So they
// shut at a moment without work, if one comes within this time.
constexpr auto kWaitForLull = 30s;

// A client that stays without work may be uploading a request, or only watching our health.
constexpr auto kWaitForIdleClients = 5s;

constexpr auto kPollInterval = 10ms;

}  // namespace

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

void Drain::hold(CallerPtr caller) {
  const std::lock_guard lock(mutex_);
  held_.add(std::move(caller));
}

void Drain::run(const std::vector<Door*>& doors) {
  begin();
  auto notice = 0ms;
  for (Door* door : doors) notice = std::max(notice, door->report_draining());
  std::this_thread::sleep_for(notice);
  wait_for_early_work();
  wait_for_all_work(kWaitForLull);
  for (Door* door : doors) door->send_clients_away();
  wait_for_clients_to_leave(doors);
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

// Calls that crossed the notice on the wire are served like any other. Each client hears the notice before its
// refusals, so no retry comes this way.
void Drain::wait_for_clients_to_leave(const std::vector<Door*>& doors) {
  auto last_work = Clock::now();
  while (true) {
    const bool all_gone = std::ranges::none_of(doors, &Door::has_clients);
    if (wait_for_all_work(0ms)) {
      refuse_held();
      if (all_gone || Clock::now() - last_work > kWaitForIdleClients) return;
    } else {
      last_work = Clock::now();
    }
    std::this_thread::sleep_for(kPollInterval);
  }
}

void Drain::refuse_held() {
  std::unique_lock lock(mutex_);
  const WaitingList held = std::exchange(held_, {});
  lock.unlock();
  for (const CallerPtr& caller : held) {
    if (caller->is_waiting()) caller->refuse(Refusal::restarting, "the daemon is restarting: try again");
  }
}

}  // namespace filprove::service
