// The GPU's memory plan, on all twenty circuits.
#include "groth16/plan.hpp"

#include <random>

#include "filecoin/circuit_id.hpp"
#include "support/expect.hpp"

namespace filprove::groth16 {
namespace {

using filecoin::CircuitId;

// What a VRAM budget of 7 GiB leaves beside the context, the driver and WinningPoSt.
constexpr uint64_t kSmallestCard = 7 * kGiB - kContextBytes - 256 * kMiB - 320 * kMiB;

Plan plan_of(const char* name, Budget budget) {
  const CircuitId id = CircuitId::parse(name);
  return plan_for_gpu(*filecoin::circuit(id), id.partitions(), budget);
}

void check_some_plan(CircuitId id, std::mt19937_64& random) {
  const auto between = [&](uint64_t low, uint64_t high) { return low + random() % (high - low); };
  const r1cs::Circuit& circuit = *filecoin::circuit(id);
  Budget budget{.device_bytes = between(kSmallestCard, between(8, 100) * kGiB), .may_reread = between(0, 2) == 1};
  budget.host_bytes = between(budget.may_reread ? 4 * kGiB : 64 * kGiB, 128 * kGiB);
  const auto batch = uint32_t(between(1, kMaxBatch + 1));
  SCOPED_TRACE(testing::Message() << id.name() << " in " << budget.device_bytes << " and " << budget.host_bytes);

  const Plan plan = plan_for_gpu(circuit, batch, budget);
  EXPECT_LE(plan.device_bytes, budget.device_bytes);
  EXPECT_LE(plan.host_bytes, budget.host_bytes);
  EXPECT_TRUE(plan.batch >= 1U && plan.batch <= batch);
  EXPECT_TRUE(budget.may_reread || !plan.rereads());

  // The totals leave nothing out.
  const uint64_t parked = plan.parks ? sizeof(Fr) << circuit.domain_log2() : 0;
  EXPECT_EQ(plan.device_bytes, plan.key_bytes().resident + plan.circuit_bytes + plan.arena_bytes);
  EXPECT_EQ(plan.host_bytes, plan.key_bytes().pinned + parked);
  for (const List list : kLists) {
    EXPECT_EQ(plan[list].resident + plan[list].pinned + plan[list].reread, length(circuit, list));
    EXPECT_TRUE(plan.streams() || plan[list].resident == length(circuit, list));
  }
}

TEST(Plan, EveryCircuitHasOneWithinAnyBudgetFromSevenGiBUp) {
  std::mt19937_64 random(1);
  for (const CircuitId id : CircuitId::all()) {
    for (int i = 0; i < 25; ++i) check_some_plan(id, random);
    EXPECT_LE(plan_of(id.name().c_str(), {kSmallestCard, 4 * kGiB, true}).device_bytes, kSmallestCard);
  }
}

TEST(Plan, AKeyThatFitsIsResidentAndTakesNoHostMemory) {
  for (const char* name : {"porep-32g", "snap-32g", "wpost-32g", "wpost-64g"}) {
    const Plan plan = plan_of(name, {77 * kGiB, kTiB});
    EXPECT_FALSE(plan.streams()) << name;
    EXPECT_EQ(plan.host_bytes, 0U) << name;
  }
}

TEST(Plan, AVectorIsParkedOnlyWhenTwoDoNotFit) {
  EXPECT_FALSE(plan_of("porep-32g", {9 * kGiB, kTiB}).parks);
  EXPECT_TRUE(plan_of("porep-32g", {8 * kGiB, kTiB}).parks);
}

TEST(Plan, AllOfASectorsPartitionsShareAPassEvenOnTheSmallestCard) {
  EXPECT_EQ(plan_of("porep-32g", {kSmallestCard, kTiB}).batch, 10U);
  EXPECT_EQ(plan_of("snap-32g", {kSmallestCard, kTiB}).batch, 16U);
}

TEST(Plan, TooSmallABudgetIsRefusedWithTheNumbers) {
  EXPECT_TRUE(
      test::fails([] { plan_of("porep-32g", {4 * kGiB, kTiB}); }, Fault::memory, {"4.", "of VRAM", "4 GiB and"}));
  EXPECT_TRUE(test::fails([] { plan_of("porep-32g", {15 * kGiB, 8 * kGiB}); }, Fault::memory, {"of RAM", "and 8 GiB"}));
}

}  // namespace
}  // namespace filprove::groth16
