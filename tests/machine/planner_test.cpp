#include "machine/planner.hpp"

#include <gtest/gtest.h>

#include "filecoin/key_origin.hpp"
#include "filecoin/task.hpp"

namespace filprove::machine {
namespace {

PlanFunction on_a_gpu(filecoin::CircuitId id) {
  return [id](uint32_t batch, groth16::Budget budget) {
    return groth16::plan_for_gpu(*filecoin::circuit(id), batch, budget);
  };
}

TEST(Vram, ABudgetIncludesTheContextTheDriverAndWinningPostsRoom) {
  const Card card{.total = 80 * kGiB, .available = 79 * kGiB};
  EXPECT_EQ(shared_lane_vram(card, 23 * kGiB), 22 * kGiB - groth16::kContextBytes - 256 * kMiB);
  EXPECT_EQ(shared_lane_vram(card, 1 * kGiB), 64 * kMiB);
  for (uint64_t budget = 7 * kGiB; budget <= 90 * kGiB; budget += kGiB) {
    const uint64_t keys = shared_lane_vram(card, budget) + urgent_lane_vram(card, budget);
    EXPECT_LE(keys + groth16::kContextBytes, budget);
    EXPECT_LT(keys, card.available);
  }
  const Card halved{.total = card.total, .available = card.available, .lanes = 2};
  EXPECT_EQ(2 * shared_lane_vram(halved, {}), shared_lane_vram(card, {}));
}

// An H100 with its kernels loaded was found to take 612 MiB at most, and a 512th of what is pinned. A key stays pinned
// when it has left the card.
TEST(Vram, ABudgetHoldsWithEveryKeyPinned) {
  using filecoin::Kind;
  const std::vector<LaneInfo> lanes = idle_lanes(std::array{80 * kGiB});
  for (const uint64_t sector_size : {32 * kGiB, 64 * kGiB}) {
    for (const uint64_t budget : {7 * kGiB, 10 * kGiB, 15 * kGiB, 23 * kGiB}) {
      const auto plan_of = [&](Kind kind, size_t lane) {
        const filecoin::CircuitId id{kind, sector_size};
        return plan_key({kTiB, budget}, lanes, lane, filecoin::key_demand(id), on_a_gpu(id)).plan;
      };
      uint64_t largest = 0, pinned = 0;
      for (const Kind kind : {Kind::porep, Kind::snap, Kind::window_post}) {
        const groth16::Plan plan = plan_of(kind, 0);
        largest = std::max(largest, plan.device_bytes);
        pinned += plan.host_bytes;
      }
      EXPECT_LE(
          612 * kMiB + groth16::kPinningVram + pinned / 512 + largest + plan_of(Kind::winning_post, 1).device_bytes,
          budget);
    }
  }
}

// The pieces are counted one by one, as the CUDA backend shares them.
TEST(Planner, BooksWhatUnequalCardsPinTogether) {
  const filecoin::CircuitId id{filecoin::Kind::porep, 32 * kGiB};
  const KeyDemand demand = filecoin::key_demand(id);
  const PlanFunction plan_for = on_a_gpu(id);
  const std::vector<LaneInfo> lanes = idle_lanes(std::array{24 * kGiB, 12 * kGiB});
  const Budgets budgets{36 * kGiB};

  std::vector<KeyPlan> plans;
  uint64_t taken = 0;
  std::set<std::tuple<groth16::List, uint64_t, uint64_t>> pieces;
  for (const size_t lane : {0, 1}) {
    const groth16::Plan plan = plans.emplace_back(plan_key(budgets, lanes, lane, demand, plan_for)).plan;
    EXPECT_GT(plan.key_bytes().pinned, 16 * kGiB);
    taken += plan.host_bytes - plan.key_bytes().pinned;
    for (const groth16::List list : groth16::kLists) {
      EXPECT_EQ(plan[list].resident + plan[list].pinned + plan[list].reread, plan.points(*filecoin::circuit(id), list));
      const uint64_t end = (plan[list].resident + plan[list].pinned) * point_bytes(list);
      for (uint64_t at = plan[list].resident * point_bytes(list); at < end; at += plan.piece_bytes) {
        const uint64_t bytes = std::min(plan.piece_bytes, end - at);
        if (pieces.emplace(list, at, bytes).second) taken += bytes;
      }
    }
  }
  EXPECT_EQ(ram_bytes(plans), taken);
  EXPECT_LE(taken + demand.witnesses * demand.witness_bytes, budgets.memory_budget);
  EXPECT_GT(taken, 35 * kGiB);
}

}  // namespace
}  // namespace filprove::machine
