#include "engine/state.hpp"

#include <limits>

namespace filprove::engine {
namespace {

// Leaves room to add and subtract sizes in signed arithmetic.
constexpr uint64_t kNoLimit = std::numeric_limits<int64_t>::max() / 2;

}  // namespace

State::State(Options engine_options, Hardware engine_hardware)
    : options(std::move(engine_options)),
      hardware(std::move(engine_hardware)),
      budget(std::min(options.memory_budget, kNoLimit)),
      urgent_budget(kNoLimit) {
  for (const Device& device : hardware.lanes) lanes.emplace_back(device, *hardware.pool, false);
  lanes.emplace_back(hardware.urgent, *hardware.urgent_pool, true);
  for (const Lane& lane : lanes) cards_busy.try_emplace(lane.ordinal);
}

void State::announce() {
  ++announcements;
  changed.notify_all();
}

Job* State::claimant(filecoin::CircuitId circuit, const Lane& lane) {
  for (Job& job : jobs) {
    if (job.circuit_id == circuit && job.needs_key_on(lane)) return &job;
  }
  return nullptr;
}

void State::unlocked(Lock& lock, const std::function<void()>& work) {
  announce();
  lock.unlock();
  work();
  lock.lock();
}

std::optional<Failure> State::attempt(Lock& lock, Stage stage, const Lane* lane, const std::function<void()>& work) {
  std::optional<Failure> failure;
  unlocked(lock, [&] {
    try {
      work();
    } catch (const Error& error) {
      failure = {error.fault(), error.what()};
    } catch (const std::bad_alloc&) {
      failure = {Fault::memory, "the system has run out of memory"};
    } catch (const std::exception& error) {
      failure = {Fault::internal, error.what()};
    }
  });
  if (failure) {
    failure->stage = stage;
    failure->card = lane != nullptr ? lane->card : "";
  }
  return failure;
}

}  // namespace filprove::engine
