// Where a key lives on a machine: a pure function of its cards, its budgets and the key. The engine, `plan` and
// `doctor` all ask here, so they cannot disagree.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "groth16/plan.hpp"
#include "machine/hardware.hpp"

namespace filprove::machine {

struct Budgets {
  // Host RAM for keys and witnesses.
  uint64_t memory_budget = automatic_memory_budget();

  // All that the engine may take of each card, CUDA's context and the urgent lane's room included. If empty, what is
  // free when a key is loaded, less the reserve for other processes. The reserve yields to a key that would not fit
  // beside it.
  std::optional<uint64_t> vram_budget;
  uint64_t vram_reserve = 2 * kGiB;
};

struct Card {
  uint64_t total = 0;
  uint64_t available = 0;  // what is free, and what the engine's keys hold
  size_t lanes = 1;        // without the urgent one
  bool has_urgent_lane = true;
  uint64_t urgent_key_bytes = 0, shared_key_bytes = 0;
};

// What the keys of one lane may take of a card, before the reserve.
uint64_t shared_lane_vram(const Card& card, std::optional<uint64_t> budget);
uint64_t urgent_lane_vram(const Card& card, std::optional<uint64_t> budget);

// A lane, as the planner sees it.
struct Site {
  std::string name;
  Card card;
  bool urgent = false;  // then its keys are outside the memory budget
};

// A machine with nothing on its cards, which have that much VRAM: a lane for each, and the urgent one on the first.
std::vector<Site> idle_sites(std::span<const uint64_t> cards);

// A key, as the planner sees it.
struct KeyDemand {
  std::string name;
  uint64_t witness_bytes = 0;  // of each
  uint32_t witnesses = 1;      // that one job holds at a time
  bool with_b1 = true;
  groth16::Form form = groth16::Form::official;
  std::optional<uint64_t> making_bytes;  // for a key that has no file: the RAM that computing it takes
};

struct KeyPlan {
  groth16::Plan plan;
  std::optional<groth16::Plan> unpinned;  // if `plan` pins points of a file: one that reads them at each use instead
  uint64_t lane_vram = 0;                 // for all of the lane's keys together
};

// Backend::plan, for the key's circuit.
using Place = std::function<groth16::Plan(uint32_t batch, groth16::Budget budget)>;

// Plans for all the VRAM that sites[index] has without its other keys, since taking turns is faster than streaming.
// It leaves RAM for one job's witnesses, and for the same key on the other shared sites. Fails with Fault::memory, with
// the numbers.
KeyPlan plan_key(const Budgets& budgets, std::span<const Site> sites, size_t index, const KeyDemand& key,
                 const Place& place);

// The RAM of some placed keys together. Those of one source share the points that they pin.
class HostBytes {
 public:
  // A source with no identity shares nothing. Of a key that has left its card, only what can be shared is left.
  void add(std::string_view identity, const groth16::Plan& plan, bool on_card = true);
  uint64_t total() const;

 private:
  struct Pinned {
    std::tuple<std::string_view, uint64_t, groth16::List> pieces;  // their source, size and list
    uint64_t begin, end;                                           // in bytes

    auto operator<=>(const Pinned&) const = default;
  };

  uint64_t own_ = 0;
  std::vector<Pinned> pinned_;  // sorted
};

}  // namespace filprove::machine
