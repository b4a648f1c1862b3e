#include "engine/key_plan.hpp"

#include <algorithm>

#include "groth16/test_key.hpp"

namespace filprove::engine {
namespace {

class KeyPlanner {
 public:
  KeyPlanner(State& state, const Lane& lane, const KeyWish& wish)
      : lane_(lane),
        wish_(wish),
        circuit_(filecoin::circuit(wish.id)),
        partitions_(std::max(wish.partitions, wish.id.partitions())),
        lanes_(lane.urgent ? 1 : state.shared_lanes()),
        has_file_(!state.options.keys.must_make(wish.id)),
        budget_(state.budget_of(lane).books().budget),
        witnesses_(partitions_ * r1cs::Witness::bytes(*circuit_->wide())),
        scratch_(has_file_ ? 0 : groth16::TestKey::host_bytes(*circuit_)) {
    if (witnesses_ > budget_) {
      fail(Fault::memory, "{} can never fit: its witnesses alone take {}, and the memory budget is {}", wish.id.name(),
           format_size(witnesses_), format_size(budget_));
    }
  }

  // It leaves host memory for one job's witnesses, and for the same key on every other lane.
  KeyPlan within(uint64_t vram) const {
    const uint64_t host = budget_ - witnesses_;
    groth16::Plan plan = ask(vram, less(host, scratch_));
    const uint64_t shared = has_file_ ? plan.key_bytes().pinned : 0;
    if (shared + lanes_ * (plan.host_bytes - shared + scratch_) > host) plan = ask(vram, less(host / lanes_, scratch_));

    // Pinning tens of gigabytes takes longer than reading them from the file for one proof.
    if (wish_.in_a_hurry && shared != 0) plan = ask(vram, plan.host_bytes - plan.key_bytes().pinned);
    return {plan, scratch_, vram, partitions_};
  }

 private:
  groth16::Plan ask(uint64_t vram, uint64_t host) const {
    try {
      return lane_.backend.plan(*circuit_, std::min<uint32_t>(partitions_, groth16::kMaxBatch),
                                {vram, host, has_file_, wish_.form});
    } catch (const Error& error) {
      if (error.fault() != Fault::memory) throw;
      fail(Fault::memory, "{} does not fit on {} with a memory budget of {}, of which its witnesses take {}: {}",
           wish_.id.name(), lane_.card, format_size(budget_), format_size(witnesses_), error.what());
    }
  }

  const Lane& lane_;
  const KeyWish& wish_;
  std::shared_ptr<const r1cs::Circuit> circuit_;
  size_t partitions_, lanes_;
  bool has_file_;
  uint64_t budget_, witnesses_, scratch_;
};

}  // namespace

KeyWish wish_of(State& state, const Lane& lane, const Job& job) {
  KeyWish wish{*job.circuit_id, job.partitions.size(), job.track == Track::deadline};
  for (const Key& key : state.keys.all()) {
    if (key.lane->ordinal != lane.ordinal) continue;
    wish.card_key_bytes += key.plan.device_bytes;
    if (key.lane->urgent) wish.urgent_key_bytes += key.plan.device_bytes;
  }
  return wish;
}

KeyPlan plan_key(State& state, const Lane& lane, const KeyWish& wish, uint64_t free_vram) {
  const KeyPlanner planner(state, lane, wish);
  const std::optional<uint64_t> budget = state.options.vram_budget;
  const Card card{lane.vram_total, free_vram + wish.card_key_bytes,
                  size_t(std::ranges::count(state.hardware.lanes, lane.ordinal, &Device::ordinal)),
                  lane.ordinal == state.hardware.urgent.ordinal, wish.urgent_key_bytes};
  if (lane.urgent) return planner.within(urgent_lane_vram(card, budget, wish.card_key_bytes - wish.urgent_key_bytes));

  const uint64_t vram = shared_lane_vram(card, budget);
  if (budget) return planner.within(vram);
  try {
    return planner.within(less(vram, state.options.vram_reserve / card.lanes));
  } catch (const Error& error) {
    if (error.fault() != Fault::memory) throw;
    return planner.within(vram);
  }
}

}  // namespace filprove::engine
