// One Groth16 proof on its way. It is in exactly one phase, and only move_to() changes that:
//
//   waiting → preparing → ready → on_lane → checking → proved
//
// It goes back to `waiting` when it loses its witness, and to `ready` when it starts again and still has that.
#pragma once

#include <limits>
#include <optional>

#include "engine/witness_pool.hpp"
#include "engine/work.hpp"

namespace filprove::engine {

struct Lane;

enum class Phase {
  waiting,    // for memory
  preparing,  // it has a buffer, and the witness is not whole yet
  ready,
  on_lane,   // a step has begun since the witness was whole
  checking,  // all its points are there
  proved,
};

// A range that ends here ends with the circuit's variables.
inline constexpr uint32_t kLastVariable = std::numeric_limits<uint32_t>::max();

// The steps of one try, all on one lane and under one copy of the key. They outlast the loss of the witness.
struct Attempt {
  Lane* lane = nullptr;
  std::string identity;  // of the key's source: H and L add up only with one source
  std::shared_ptr<const groth16::VerifyingKey> key;
  unsigned strikes = 0;  // that the job held against the lane's card at the first step

  bool fast_methods = false;  // some step used them
  bool quotient_begun = false;
  groth16::VariableRange summed;  // the variables whose sums have begun
  uint32_t last_range = 0;        // how many of them the last step took
  unsigned steps_under_way = 0;
  groth16::Points points;

  bool sums_begun() const { return summed.end != 0; }
  bool has_steps_left() const { return !quotient_begun || summed.begin != 0 || summed.end != kLastVariable; }
};

class Partition {
 public:
  Phase phase() const { return phase_; }
  void move_to(Phase next);

  // Forgets its attempt. The results of steps that are under way will be dropped.
  void restart();
  unsigned restarts() const { return restarts_; }

  bool is_whole() const { return phase_ == Phase::ready || phase_ == Phase::on_lane; }
  bool needs_buffer() const { return phase_ != Phase::waiting && attempt.has_steps_left(); }
  bool is_bound_to(const Lane& lane) const { return attempt.lane == &lane && attempt.has_steps_left(); }
  bool has_steps_for(const Lane& lane) const {
    return attempt.has_steps_left() && (attempt.lane == nullptr || attempt.lane == &lane);
  }

  std::optional<WitnessBuffer> buffer;
  unsigned users = 0;            // calls that read or write the buffer with no lock held
  groth16::VariableRange final;  // while it is preparing: the part of the witness that may be read
  Attempt attempt;

 private:
  Phase phase_ = Phase::waiting;
  unsigned restarts_ = 0;
};

}  // namespace filprove::engine
