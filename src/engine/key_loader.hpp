// Loads and frees one lane's keys. Since one thread does both, it knows how much of the card is the lane's own.
#pragma once

#include <memory>
#include <optional>

#include "engine/room.hpp"
#include "groth16/key_file.hpp"

namespace filprove::engine {

// Fails with Fault::memory, with the numbers, if a key and the witnesses of one job would not fit even with the card
// and the budget to themselves. It needs no lock.
void require_fit(State& state, const Lane& lane, filecoin::CircuitId id, size_t partitions);

class KeyLoader {
 public:
  KeyLoader(State& state, const Lane& lane) : state_(state), lane_(lane) {}

  // One piece of work, as in workers.hpp.
  bool work(Lock& lock);

 private:
  // A key that has been found, checked and planned, and waits for room.
  struct Candidate {
    filecoin::CircuitId id;
    std::shared_ptr<const groth16::KeyFile> file;  // null for a test key that is to be made
    groth16::Plan plan;
    Need need;
  };

  void survey(Lock& lock, const Job& job);
  void load(Lock& lock, const Candidate& candidate);
  void unload(Lock& lock, Key& key);
  void report_progress(Key& key, uint64_t done, uint64_t total);
  void account(filecoin::CircuitId id, Clock::time_point start, const std::optional<Failure>& failure);

  State& state_;
  const Lane& lane_;
  std::optional<Candidate> candidate_;
};

}  // namespace filprove::engine
