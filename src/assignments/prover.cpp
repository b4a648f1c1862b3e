#include "assignments/prover.hpp"

#include <algorithm>

namespace filprove::assignments {

// The use of a free seat's lane, with the lock let go meanwhile.
class Prover::Turn {
 public:
  Turn(Prover& prover, Lock& lock, Seat& seat) : prover_(prover), lock_(lock), seat_(seat) {
    seat_.taken = true;
    lock_.unlock();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    lock_.lock();
    seat_.taken = false;
    seat_.last_used = Clock::now();
    prover_.changed_.notify_all();
  }

  Lane* operator->() const { return &seat_.lane; }

 private:
  Prover& prover_;
  Lock& lock_;
  Seat& seat_;
};

Prover::Prover(const Options& options, engine::Hardware hardware) : hardware_(std::move(hardware)) {
  for (const engine::Device& device : hardware_.lanes) {
    const size_t on_card = std::ranges::count(hardware_.lanes, device.ordinal, &engine::Device::ordinal);
    const Lane::Budget budget{options.memory_budget / hardware_.lanes.size(), options.vram_budget, on_card};
    seats_.push_back({Lane(*device.backend, *hardware_.pool, budget)});
  }
  if (const auto idle = options.idle_release; idle.count() != 0) {
    janitor_ = std::jthread([this, idle](const std::stop_token& stop) { release_idle_lanes(stop, idle); });
  }
}

Pending Prover::start(const Key& key, Batch batch) {
  for (const Assignment& assignment : batch) key.require_lengths(assignment);
  const r1cs::Outline outline = outline_of(batch);

  Lock lock(mutex_);
  Seat& seat = wait_for_seat(lock, key);
  try {
    const Turn lane(*this, lock, seat);
    return {key, batch, lane->compute(key, outline, batch)};
  } catch (const Error& error) {
    seat.lost = error.fault() == Fault::device && seat.lane.is_lost();
    throw;
  }
}

std::vector<groth16::ProofBytes> Prover::prove(const Key& key, Batch batch, Blindings blindings) {
  if (auto proofs = start(key, batch).finish(blindings)) return *proofs;
  require_satisfied(batch, *hardware_.pool);
  unload(key);
  if (auto proofs = start(key, batch).finish(blindings)) return *proofs;
  fail(Fault::device,
       "a proof failed its check twice, although every row is satisfied. Either the rows, the variables and {} are not "
       "all of one circuit, or that key is damaged, or the hardware is faulty",
       key.name());
}

void Prover::unload(const Key& key) {
  Lock lock(mutex_);
  for (Seat& seat : seats_) {
    changed_.wait(lock, [&] { return !seat.taken; });
    if (seat.lane.holds(key)) Turn(*this, lock, seat)->unload(key);
  }
}

// Of the free lanes, one that has the key if there is one.
Prover::Seat& Prover::wait_for_seat(Lock& lock, const Key& key) {
  const auto merit = [&](const Seat& seat) { return seat.taken || seat.lost ? 0 : seat.lane.holds(key) ? 2 : 1; };
  const auto best = [&] { return std::ranges::max_element(seats_, {}, merit); };
  const auto all_lost = [&] { return std::ranges::all_of(seats_, &Seat::lost); };

  const uint64_t ticket = arrived_++;
  changed_.wait(lock, [&] { return ticket == seated_ && (merit(*best()) != 0 || all_lost()); });
  ++seated_;
  changed_.notify_all();
  if (all_lost()) fail(Fault::device, "every GPU has met an error that only a new process can recover from");
  return *best();
}

void Prover::release_idle_lanes(const std::stop_token& stop, Clock::duration idle) {
  const auto due = [&](const Seat& seat) {
    return seat.taken || seat.lane.is_empty() ? Clock::time_point::max() : seat.last_used + idle;
  };
  const auto first = [&] { return std::ranges::min_element(seats_, {}, due); };

  Lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (const Clock::time_point time = due(*first()); time <= Clock::now()) {
      Turn(*this, lock, *first())->unload_all();
    } else {
      changed_.wait_until(lock, stop, time, [&] { return due(*first()) != time; });
    }
  }
}

}  // namespace filprove::assignments
