// A request on its way through the engine. A preload is a job with no partitions.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/engine.hpp"
#include "engine/memory_budget.hpp"
#include "groth16/proof.hpp"

namespace filprove::engine {

struct Lane;

// Each track has its own threads for the host's work, so that no job waits for the thread of a less pressing one.
enum class Track { sealing, deadline, urgent };
inline constexpr std::array kTracks{Track::sealing, Track::deadline, Track::urgent};

Track track_for(filecoin::Kind kind, Priority priority);

// A job goes back to `decoded` when it gives its witnesses' memory to a more pressing one, and to be computed again.
enum class Phase { queued, decoding, decoded, witnessing, proving, verifying };

struct Partition {
  std::optional<WitnessBuffer> buffer;  // from admission until its last step has been started

  // Its first step binds it to a lane, which then has its witness.
  Lane* lane = nullptr;
  std::shared_ptr<const groth16::VerifyingKey> key;
  std::string derived;  // as Key::derived
  bool spoilt = false;  // a step could not read its derived key, or the two steps met different forms of the key
  bool quotient_started = false;
  bool sums_started = false;

  std::optional<G1> h;
  std::optional<groth16::Sums> sums;
  std::optional<groth16::ProofBytes> proof;  // verified

  bool has_steps_left() const { return !quotient_started || !sums_started; }
  bool has_steps_for(const Lane& asker) const { return has_steps_left() && (lane == nullptr || lane == &asker); }

  void return_witness(MemoryBudget& budget);
};

struct Job {
  JobId id = 0;
  filecoin::Kind kind{};
  Priority priority{};
  Track track{};
  std::optional<Engine::Displace> preload;
  Completion done;

  Phase phase = Phase::queued;
  std::shared_ptr<const filecoin::Request> request;  // until it is decoded
  std::shared_ptr<const filecoin::Task> task;
  std::optional<filecoin::CircuitId> circuit_id;
  std::shared_ptr<const r1cs::Circuit> circuit;  // null until it is decoded
  std::vector<Partition> partitions;

  std::vector<const Lane*> shunned;  // lanes that have failed it, while it has others
  bool running = false;
  bool recomputed = false;
  unsigned holders = 0;          // threads and steps that refer to it with no lock held; it stays while there is one
  unsigned witness_readers = 0;  // its shares in calls to backends that have not returned
  std::optional<Failure> failure;
  Timings timings;

  bool precedes(const Job& other) const {
    return priority != other.priority ? priority > other.priority : id < other.id;
  }

  // The first failure stands.
  void fail(const Failure& cause);
  Stage last_stage() const { return timings.spans.empty() ? Stage::decode : timings.spans.back().stage; }

  bool uses(const Lane& lane) const;
  bool needs_key_on(const Lane& lane) const;

  uint64_t witness_bytes_each() const { return r1cs::Witness::bytes(*circuit->wide()); }
  uint64_t witness_bytes_wanted() const;  // for the partitions that have steps left
  uint64_t witness_bytes_held() const;
  void return_witnesses(MemoryBudget& budget);

  bool is_computed() const;
  bool is_proved() const;

  JobStatus status(Clock::time_point now) const;
  Outcome outcome() const;
};

}  // namespace filprove::engine
