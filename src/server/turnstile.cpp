#include "server/turnstile.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "base/clock.hpp"

namespace filprove::server {

namespace {

constexpr int kLongestWait = 5;  // times the patience

}  // namespace

struct Turnstile::State {
  struct Waiter {
    Clock::time_point due;
    std::function<void(Place)> enter;
  };

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Waiter> waiting;
  size_t inside = 0;
  bool closed = false;
};

Turnstile::Turnstile(size_t places, std::chrono::milliseconds patience)
    : places_(places), patience_(patience), state_(std::make_shared<State>()), thread_([this] { run(); }) {}

Turnstile::~Turnstile() {
  const std::lock_guard lock(state_->mutex);
  state_->closed = true;
  state_->changed.notify_all();
}

// Under the lock.
Turnstile::Place Turnstile::take_place(const std::shared_ptr<State>& state) {
  ++state->inside;
  return {state.get(), [state](void*) {
            const std::lock_guard lock(state->mutex);
            --state->inside;
            state->changed.notify_all();
          }};
}

void Turnstile::wait(std::function<void(Place)> enter) {
  std::unique_lock lock(state_->mutex);
  if (state_->inside >= places_) {
    state_->waiting.push_back({Clock::now() + kLongestWait * patience_, std::move(enter)});
    return state_->changed.notify_all();
  }
  Place place = take_place(state_);
  lock.unlock();
  enter(std::move(place));
}

void Turnstile::run() {
  State& state = *state_;
  while (true) {
    std::unique_lock lock(state.mutex);
    state.changed.wait(lock, [&] { return state.closed || !state.waiting.empty(); });
    if (state.closed) return;
    const Clock::time_point due = state.waiting.front().due;
    state.changed.wait_until(lock, std::min(due, Clock::now() + patience_),
                             [&] { return state.closed || state.inside < places_; });
    if (state.closed) return;
    const auto next = Clock::now() >= due ? state.waiting.begin() : state.waiting.end() - 1;
    const std::function<void(Place)> enter = std::move(next->enter);
    state.waiting.erase(next);
    Place place = take_place(state_);
    lock.unlock();
    enter(std::move(place));
  }
}

}  // namespace filprove::server
