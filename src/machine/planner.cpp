#include "machine/planner.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace filprove::machine {
namespace {

using groth16::List;
using groth16::Plan;

// What the driver allocates beside the keys. On an H100 that grows by 8 bytes for each 4 KiB of pinned RAM, as page
// tables would. RAM is pinned for all cards and outlasts its key's turn, so no one key's plan can count it. The
// buffer through which points pass as they are pinned comes out of it too.
constexpr uint64_t kDriverRoom = 256 * kMiB;
constexpr uint64_t kTinyBudget = 2 * kGiB;  // Its keys pin too little to need that room, and it has none to spare.
constexpr uint64_t kSmallCard = 12 * kGiB;
constexpr uint64_t kNoLimit = uint64_t{1} << 60;

constexpr uint64_t less(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

bool is_small(const Card& card, std::optional<uint64_t> budget) {
  return std::min(card.total, budget.value_or(card.total)) < kSmallCard;
}

uint64_t urgent_room(const Card& card, std::optional<uint64_t> budget) {
  return is_small(card, budget) ? 320 * kMiB : 1 * kGiB;
}

// A smaller card begins to pin earlier in each list. If a larger one went on for as long, the host copy that they share
// would outgrow both their budgets. So the larger stops where the smaller does.
void pin_no_further(Plan& plan, const Plan& other) {
  for (const List list : groth16::kLists) {
    groth16::Placement& placement = plan.lists[size_t(list)];
    const uint64_t end = other[list].resident + other[list].pinned;
    if (end >= placement.resident + placement.pinned) continue;
    const uint64_t piece = std::max<uint64_t>(plan.piece_bytes / point_bytes(list), 1);
    const uint64_t cut = placement.pinned - less(end - end % piece, placement.resident);
    placement.pinned -= cut;
    placement.reread += cut;
    plan.host_bytes -= cut * point_bytes(list);
  }
}

class KeyPlanner {
 public:
  KeyPlanner(const Budgets& budgets, const KeyDemand& key, const PlanFunction& plan_for, bool urgent)
      : budgets_(budgets), key_(key), plan_for_(plan_for), witnesses_(key.job_witness_bytes()) {
    if (!urgent && witnesses_ > budgets.memory_budget) {
      fail(Fault::memory, "{} can never fit: its witnesses alone take {} of RAM, and the memory budget is {}", key.name,
           format_size(witnesses_), format_size(budgets.memory_budget));
    }
    host_ = urgent ? kNoLimit : budgets.memory_budget - witnesses_;
  }

  // As if no other lane had the key.
  KeyPlan alone(const LaneInfo& lane) {
    const std::optional<uint64_t> budget = budgets_.vram_budget;
    const uint64_t vram = lane.urgent ? urgent_lane_vram(lane.card, budget) : shared_lane_vram(lane.card, budget);
    if (!lane.urgent && !budget) {
      const uint64_t modest = less(vram, budgets_.vram_reserve / lane.card.lanes);
      if (const std::optional<Plan> plan = ask(modest, host_)) return {*plan, modest};
    }
    if (const std::optional<Plan> plan = ask(vram, host_)) return {*plan, vram};
    fail(Fault::memory, "{} does not fit on {} with a memory budget of {}, of which its witnesses take {}: {}",
         key_.name, lane.name, format_size(budgets_.memory_budget), format_size(witnesses_), refusal_);
  }

  // Gives up RAM until all fit together. If they cannot, it stays as it is, and fewer lanes will get the key.
  void share_host(KeyPlan& mine, const std::vector<KeyPlan>& others) {
    uint64_t unshared = unshared_bytes(mine.plan);
    for (const KeyPlan& other : others) unshared += unshared_bytes(other.plan);
    const auto beside_the_rest = [&](const KeyPlan& one) {
      const uint64_t host = shared_bytes(one.plan) != 0 ? less(host_, unshared - unshared_bytes(one.plan))
                            : unshared > host_          ? host_ / (others.size() + 1)
                                                        : host_;
      return ask(one.lane_vram, host).value_or(one.plan);
    };
    mine.plan = beside_the_rest(mine);
    if (key_.making_bytes) return;
    for (const KeyPlan& other : others) pin_no_further(mine.plan, beside_the_rest(other));
  }

 private:
  uint64_t shared_bytes(const Plan& plan) const { return key_.making_bytes ? 0 : plan.key_bytes().pinned; }
  uint64_t unshared_bytes(const Plan& plan) const {
    return plan.host_bytes - shared_bytes(plan) + key_.making_bytes.value_or(0);
  }

  // Equal cards are planned once.
  std::optional<Plan> ask(uint64_t vram, uint64_t host) {
    if (const auto known = plans_.find({vram, host}); known != plans_.end()) return known->second;
    try {
      return plans_[{vram, host}] = plan_for_(
                 std::min(key_.witnesses, groth16::kMaxBatch),
                 {vram, less(host, key_.making_bytes.value_or(0)), !key_.making_bytes, key_.form, key_.with_b1});
    } catch (const Error& error) {
      if (error.fault() != Fault::memory) throw;
      refusal_ = error.what();
      return {};
    }
  }

  const Budgets& budgets_;
  const KeyDemand& key_;
  const PlanFunction& plan_for_;
  uint64_t witnesses_, host_ = 0;
  std::map<std::pair<uint64_t, uint64_t>, Plan> plans_;
  std::string refusal_;
};

}  // namespace

uint64_t shared_lane_vram(const Card& card, std::optional<uint64_t> budget) {
  uint64_t vram = less(std::min(card.available, less(card.total, groth16::kContextBytes)), kDriverRoom);
  if (budget) {
    const uint64_t driver_room = std::min(kDriverRoom, less(*budget, kTinyBudget));
    vram = std::min(vram, less(*budget, groth16::kContextBytes + driver_room));
  }
  if (card.has_urgent_lane) vram = less(vram, std::max(urgent_room(card, budget), card.urgent_key_bytes));
  return vram / card.lanes;
}

uint64_t urgent_lane_vram(const Card& card, std::optional<uint64_t> budget) {
  const uint64_t vram = less(card.available, card.shared_key_bytes);
  return budget || is_small(card, budget) ? std::min(vram, urgent_room(card, budget)) : vram;
}

std::vector<LaneInfo> idle_lanes(std::span<const uint64_t> cards) {
  std::vector<LaneInfo> lanes;
  for (const uint64_t total : cards)
    lanes.push_back({"gpu" + std::to_string(lanes.size()), {total, total, 1, lanes.empty()}});
  lanes.push_back({"gpu0-urgent", lanes.front().card, true});
  return lanes;
}

KeyPlan plan_key(const Budgets& budgets, std::span<const LaneInfo> lanes, size_t index, const KeyDemand& key,
                 const PlanFunction& plan_for) {
  KeyPlanner planner(budgets, key, plan_for, lanes[index].urgent);
  KeyPlan planned = planner.alone(lanes[index]);
  if (lanes[index].urgent || planned.plan.host_bytes == 0) return planned;

  std::vector<KeyPlan> others;
  for (const LaneInfo& lane : lanes) {
    if (lane.urgent || &lane == &lanes[index]) continue;
    try {
      others.push_back(planner.alone(lane));
    } catch (const Error& error) {  // A card that is too small takes no RAM.
      if (error.fault() != Fault::memory) throw;
    }
  }
  planner.share_host(planned, others);
  if (!key.making_bytes) planned.shared = groth16::PinnedRanges::of(planned.plan);
  return planned;
}

uint64_t ram_bytes(std::span<const KeyPlan> plans) {
  uint64_t own = 0;
  groth16::PinnedRanges shared;
  for (const KeyPlan& planned : plans) own += planned.own_bytes(), shared = shared | planned.shared;
  return own + shared.bytes();
}

}  // namespace filprove::machine
