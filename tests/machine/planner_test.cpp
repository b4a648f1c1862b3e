#include "machine/planner.hpp"

#include <gtest/gtest.h>

#include "filecoin/key_origin.hpp"
#include "filecoin/task.hpp"

namespace filprove::machine {
namespace {

TEST(Vram, ABudgetIncludesTheContextAndWinningPostsRoom) {
  const Card card{.total = 80 * kGiB, .available = 79 * kGiB};
  EXPECT_EQ(shared_lane_vram(card, 23 * kGiB), 22 * kGiB - groth16::kContextBytes);
  for (uint64_t budget = 7 * kGiB; budget <= 90 * kGiB; budget += kGiB) {
    const uint64_t keys = shared_lane_vram(card, budget) + urgent_lane_vram(card, budget);
    EXPECT_LE(keys + groth16::kContextBytes, budget);
    EXPECT_LT(keys, card.available);
  }
  const Card halved{.total = card.total, .available = card.available, .lanes = 2};
  EXPECT_EQ(2 * shared_lane_vram(halved, {}), shared_lane_vram(card, {}));
}

// The pieces are counted one by one, as the CUDA backend shares them.
TEST(Planner, BooksWhatUnequalCardsPinTogether) {
  const filecoin::CircuitId id{filecoin::Kind::porep, 32 * kGiB};
  const KeyDemand demand = filecoin::key_demand(id);
  const Place place = [&](uint32_t batch, groth16::Budget budget) {
    return groth16::plan_for_gpu(*filecoin::circuit(id), batch, budget);
  };
  const std::vector<Site> sites = idle_sites(std::array{24 * kGiB, 12 * kGiB});
  const Budgets budgets{36 * kGiB};

  HostBytes booked;
  uint64_t taken = 0;
  std::set<std::tuple<groth16::List, uint64_t, uint64_t>> pieces;
  for (const size_t site : {0, 1}) {
    const groth16::Plan plan = plan_key(budgets, sites, site, demand, place).plan;
    EXPECT_GT(plan.key_bytes().pinned, 16 * kGiB);
    booked.add("porep", plan);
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
  EXPECT_EQ(booked.total(), taken);
  EXPECT_LE(taken + demand.witnesses * demand.witness_bytes, budgets.memory_budget);
  EXPECT_GT(taken, 35 * kGiB);
}

}  // namespace
}  // namespace filprove::machine
