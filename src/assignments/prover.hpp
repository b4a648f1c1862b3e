// Groth16 for any circuit, from assignments. The callers' own threads do the work: each waits, in order of arrival, for
// a free lane, and keeps it for one batch.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "assignments/pending.hpp"
#include "engine/hardware.hpp"

namespace filprove::assignments {

// As in engine::Options.
struct Options {
  uint64_t memory_budget = engine::automatic_memory_budget();
  std::optional<uint64_t> vram_budget;
  std::chrono::milliseconds idle_release = std::chrono::minutes(10);
};

// Any thread may call any method. A batch must not be empty, and a key must be unloaded before it is destroyed.
class Prover {
 public:
  Prover(const Options& options, engine::Hardware hardware);

  // Returns when the lane is free again.
  Pending start(const Key& key, Batch batch);

  // Verified proofs. If one fails, it names a row that is not satisfied, or else loads the key and tries once more.
  std::vector<groth16::ProofBytes> prove(const Key& key, Batch batch, Blindings blindings);

  // Waits for each lane in turn.
  void unload(const Key& key);

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Seat {
    Lane lane;
    bool taken = false, lost = false;
    Clock::time_point last_used;
  };
  class Turn;

  Seat& wait_for_seat(Lock& lock, const Key& key);
  void release_idle_lanes(const std::stop_token& stop, Clock::duration idle);

  engine::Hardware hardware_;
  std::mutex mutex_;  // for all below, but a taken seat's lane
  std::condition_variable_any changed_;
  std::deque<Seat> seats_;
  uint64_t arrived_ = 0, seated_ = 0;
  std::jthread janitor_;
};

}  // namespace filprove::assignments
