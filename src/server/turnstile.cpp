#include "server/turnstile.hpp"

#include <condition_variable>
#include <mutex>
#include <vector>

namespace filprove::server {

struct Turnstile::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::function<void(Place)>> waiting;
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
    state_->waiting.push_back(std::move(enter));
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
    state.changed.wait_for(lock, patience_, [&] { return state.closed || state.inside < places_; });
    if (state.closed) return;
    const std::function<void(Place)> enter = std::move(state.waiting.back());
    state.waiting.pop_back();
    Place place = take_place(state_);
    lock.unlock();
    enter(std::move(place));
  }
}

}  // namespace filprove::server
