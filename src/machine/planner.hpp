// How much of a key goes into each card's VRAM, and how much into RAM: a pure function of the cards, the budgets and
// the key. The engine, `plan` and `doctor` all ask here, so they cannot disagree.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "groth16/pinned_points.hpp"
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
struct LaneInfo {
  std::string name;
  Card card;
  bool urgent = false;  // then its keys are outside the memory budget
};

// A machine with nothing on its cards, which have that much VRAM: a lane for each, and the urgent one on the first.
std::vector<LaneInfo> idle_lanes(std::span<const uint64_t> cards);

// A key, as the planner sees it.
struct KeyDemand {
  std::string name;
  uint64_t witness_bytes = 0;  // of each
  uint32_t witnesses = 1;      // that one job holds at a time
  bool with_b1 = true;
  groth16::Form form = groth16::Form::official;
  std::optional<uint64_t> making_bytes;  // for a key that has no file: the RAM that computing it takes

  uint64_t job_witness_bytes() const { return witnesses * witness_bytes; }
};

struct KeyPlan {
  groth16::Plan plan;
  uint64_t lane_vram = 0;        // for all of the lane's keys together
  groth16::PinnedRanges shared;  // what it streams from the key's host copy, which all lanes share

  uint64_t own_bytes() const { return plan.host_bytes - shared.bytes(); }  // the rest of its RAM
};

// Backend::plan, for the key's circuit.
using PlanFunction = std::function<groth16::Plan(uint32_t batch, groth16::Budget budget)>;

// Plans for all the VRAM that lanes[index] has without its other keys, since taking turns is faster than streaming.
// It leaves RAM for one job's witnesses, and for the same key on the other shared lanes. Fails with Fault::memory, with
// the numbers.
KeyPlan plan_key(const Budgets& budgets, std::span<const LaneInfo> lanes, size_t index, const KeyDemand& key,
                 const PlanFunction& plan_for);

// The RAM of one key on several lanes.
uint64_t ram_bytes(std::span<const KeyPlan> plans);

}  // namespace filprove::machine
