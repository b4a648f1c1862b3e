// A backend, and the steps that are under way on it.
#pragma once

#include <future>
#include <list>
#include <vector>

#include "engine/hardware.hpp"
#include "engine/job.hpp"

namespace filprove::engine {

struct Key;

// With one step queued behind the running one, a GPU never waits for the host. More would only delay a PoSt.
inline constexpr size_t kStepsInFlight = 2;

struct Step {
  struct Share {
    Job* job;
    uint32_t index;

    Partition& partition() const { return job->partitions[index]; }
  };

  Stage stage;  // quotient or sums
  Key* key;
  std::vector<Share> shares;  // one, for a quotient

  Clock::time_point started;
  bool launched = false;  // the backend's call has returned
  bool spoilt = false;    // its derived key could not be read, so it has no result
  std::optional<Failure> failure;
  std::future<groth16::Timed<G1>> h;
  std::future<groth16::Timed<std::vector<groth16::Sums>>> sums;
};

struct Lane {
  Lane(const Device& device, ThreadPool& host_pool, bool is_urgent)
      : name(device.name),
        ordinal(device.ordinal),
        backend(*device.backend),
        pool(host_pool),
        urgent(is_urgent),
        card(name + " (" + backend.name() + ")"),
        vram_total(backend.memory().total) {}

  const std::string name;
  const int ordinal;
  groth16::Backend& backend;
  ThreadPool& pool;
  const bool urgent;
  const std::string card;
  const uint64_t vram_total;

  std::list<Step> steps;  // oldest first
  double busy_seconds = 0;
  Clock::time_point busy_until;  // the end of its last step

  std::optional<filecoin::CircuitId> clearing_for;  // the key that it has told others to make room for

  uint64_t wrong_proofs = 0;
  bool suspect = false;                // it starts no step until it has been examined
  std::optional<std::string> retired;  // why it is out of service

  void suspect_after(const std::optional<Failure>& failure) {
    suspect = suspect || (failure && failure->fault == Fault::device);
  }
};

}  // namespace filprove::engine
