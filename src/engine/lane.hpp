// What the policy knows of a backend, and the steps that are under way on it.
#pragma once

#include <future>
#include <list>
#include <vector>

#include "engine/job.hpp"

namespace filprove::engine {

struct CardCopy;
struct HostCopy;

// With one step queued behind the running one, a GPU never waits for the host. More would only delay a deadline.
inline constexpr size_t kStepsInFlight = 2;

struct Step {
  struct Share {
    Job* job;
    uint32_t index;
    unsigned restarts = 0;  // the partition's, when the step began

    Partition& partition() const { return job->partitions[index]; }
    bool is_stale() const { return partition().restarts() != restarts; }
  };

  Stage stage;  // quotient or sums
  CardCopy* key;
  std::vector<Share> shares;  // one, unless it sums all variables
  groth16::VariableRange range{0, kLastVariable};
  bool plain = false;  // it keeps to the plain methods

  Clock::time_point started;
  bool launched = false;  // the backend's call has returned
  bool failed = false;    // and has thrown, so there is no result to wait for
  std::future<groth16::Timed<G1>> h;
  std::future<groth16::Timed<std::vector<groth16::Sums>>> sums;

  bool reads_rows() const { return stage == Stage::quotient && shares.front().job->description.has_rows; }
};

// The opening and planning of a key for one job on one lane, which needs no lock.
struct KeyPlanning {
  JobId job = 0;
  std::shared_ptr<const KeyOrigin> origin;
  machine::KeyDemand demand;
  std::vector<machine::LaneInfo> lanes;  // that lane's first, then the other shared ones

  OpenKey opened;  // empty for a key that is to be made
  std::string identity;
  machine::KeyPlan planned;

  // Fills in `planned`, for a card with that much free VRAM.
  void plan(const machine::Budgets& budgets, uint64_t free_vram, const machine::PlanFunction& plan_for) {
    machine::Card& card = lanes.front().card;
    card.available = free_vram + card.urgent_key_bytes + card.shared_key_bytes;
    planned = machine::plan_key(budgets, lanes, 0, demand, plan_for);
  }
};

struct Lane {
  std::string name;
  std::string card;  // "gpu0 (NVIDIA H100 80GB HBM3)"
  int ordinal = 0;
  bool urgent = false;
  uint64_t vram_total = 0;
  groth16::Backend* backend = nullptr;  // for the workers: the policy never calls it
  size_t index = 0;
  std::string device;   // "NVIDIA H100 80GB HBM3"
  std::string kernels;  // as the backend named them after its last load

  std::list<Step> steps;  // oldest first
  double busy_seconds = 0;
  Clock::time_point busy_until;  // the end of its last step

  std::optional<KeyPlanning> planned_key;  // a key that waits for room
  std::optional<KeyId> clearing_for;       // the key that it has told others to make room for
  unsigned replans = 0;                    // loads in a row that ran out of memory

  const HostCopy* host_copy = nullptr;  // that its loader is pinning or freeing
  double pinned_share = 0;

  // The driver may hang, so status() gives its last answer, and has the lane's own thread ask again.
  uint64_t vram_free = 0;
  bool wants_reading = true, is_reading = false;
  uint64_t readings = 0;

  bool has_fast_methods = false;         // for the key of some step so far
  std::optional<std::string> why_plain;  // it keeps to the plain methods
  JobId plain_for = 0;                   // whose wrong proof that rests on, if any

  uint64_t wrong_proofs = 0;
  bool suspect = false;                // it begins nothing until it has been examined
  std::optional<std::string> retired;  // why it is out of service
};

}  // namespace filprove::engine
