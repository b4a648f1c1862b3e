// Several lanes, small and shared cards, and cards that fail.
#include "machine/planner.hpp"
#include "rig.hpp"

namespace filprove::engine {
namespace {

using Lanes = Rig;
using Cards = Rig;
using Faults = Rig;

TEST_F(Lanes, ShareAJobsPartitions) {
  shared.steps.close();
  second.steps.close();
  start_two_lanes();
  const JobId job = submit(long_request(2));
  ASSERT_TRUE(shared.steps.reached() && second.steps.reached());
  shared.steps.open();
  second.steps.open();
  EXPECT_TRUE(proves(job));
  EXPECT_EQ(shared.events(), (Events{"load", "quotient", "sums of 1"}));
  EXPECT_EQ(second.events(), shared.events());
}

TEST_F(Lanes, OnePartitionLoadsItsKeyOnOneLane) {
  start_two_lanes();
  EXPECT_TRUE(proves(submit(request_for(kWindow), Priority::high)));
  EXPECT_EQ(shared.loads.arrivals() + second.loads.arrivals(), 1);
}

// Both lanes stand in a step, so neither can load the PoSt's key before the other has looked at it too.
TEST_F(Lanes, OnePostDisplacesSealingOnOneLane) {
  shared.vram = second.vram = key_bytes(kWinning) + 1216 * kMiB;
  options.vram_reserve = 0;
  second.vram -= 320 * kMiB;  // it keeps no room for WinningPoSt
  shared.steps.close();
  second.steps.close();
  start_two_lanes();
  const JobId sealing = submit(long_request(2));
  ASSERT_TRUE(shared.steps.reached() && second.steps.reached());
  const JobId post = submit_ready(request_for(kWinning), Priority::high);
  ASSERT_TRUE(
      eventually([&] { return std::ranges::count(engine->status().keys, true, &filecoin::KeyStatus::leaving) > 0; }));

  shared.steps.open();
  second.steps.open();
  EXPECT_TRUE(proves(post));
  EXPECT_TRUE(proves(sealing));
  EXPECT_EQ(std::min(shared.count("free"), second.count("free")), 0);
}

TEST_F(Lanes, ShareOneHostCopyOfAKey) {
  shared.vram = second.vram = 8 * kGiB;
  shared.streams = second.streams = true;
  options.memory_budget = key_bytes(kWindow) + witness_bytes(kWindow);
  start_two_lanes();
  ASSERT_FALSE(outcome(preload(kWindow)).failure);
  const filecoin::Status status = engine->status();
  ASSERT_EQ(status.keys.size(), 2);
  EXPECT_GT(status.memory.keys, 0);
  for (const filecoin::KeyStatus& key : status.keys) EXPECT_EQ(key.host_bytes, status.memory.keys);
  engine->evict(kWindow);
  EXPECT_EQ(engine->status().memory.keys, 0);
}

TEST_F(Lanes, ACardThatIsTooSmallLeavesTheJobToAnother) {
  shared.vram = kGiB;
  second.vram = 8 * kGiB;
  start_two_lanes();
  EXPECT_TRUE(proves(submit(long_request(2))));
  EXPECT_EQ(shared.events(), Events{});
}

TEST_F(Cards, KeysTakeTurnsToLeaveTheReserveFree) {
  shared.vram = 4 * kGiB;
  options.vram_reserve = shared.vram - 1216 * kMiB - key_bytes(kWinning);
  start();
  for (const CircuitId circuit : {kWindow, kWinning}) EXPECT_TRUE(proves(submit(request_for(circuit))));
  EXPECT_EQ(loaded_keys(), Events{"winning-2k on cpu"});
}

TEST_F(Cards, AJobThatExceedsTheVramBudgetFails) {
  shared.vram = 80 * kGiB;
  options.vram_budget = 960 * kMiB + key_bytes(kWindow);
  start();
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_TRUE(fails(submit(request_for(kWinning)), Fault::memory, Stage::key, {"does not fit"}));
}

TEST_F(Cards, AKeyIsPlannedAgainForAJobThatItLeavesNoRoomFor) {
  shared.vram = 8 * kGiB;
  shared.streams = true;
  const uint64_t pinned = test::GatedBackend(nullptr, shared)
                              .plan(*filecoin::circuit(kWindow), 1, {.host_bytes = kTiB, .with_b1 = false})
                              .host_bytes;
  options.memory_budget = pinned + 2 * witness_bytes(kWindow);
  start();
  ASSERT_FALSE(outcome(preload(kWindow)).failure);
  ASSERT_EQ(engine->status().memory.keys, pinned);
  EXPECT_TRUE(proves(submit(long_request(3))));
  EXPECT_EQ(shared.count("load"), 2);
}

TEST_F(Cards, AnIdleLaneGivesBackAllButWinningPostsVram) {
  shared.vram = urgent.vram = 8 * kGiB;
  options.idle_release = std::chrono::milliseconds(50);
  start();
  EXPECT_FALSE(outcome(preload(kWinning)).failure);
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(proves(submit(request_for(kWindow))));
    EXPECT_TRUE(eventually([&] { return shared.vram_used == 0; }));
  }
  EXPECT_EQ(loaded_keys(), Events{"winning-2k on cpu-urgent"});
}

TEST_F(Cards, AFullCardFailsOneJobAndServesTheNextOnceItIsFreed) {
  shared.vram = 8 * kGiB;
  shared.vram_used = shared.vram - kMiB;
  start();
  EXPECT_TRUE(fails(submit(request_for(kWindow)), Fault::memory, Stage::key, {"does not fit"}));
  shared.vram_used = 0;
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
}

TEST_F(Cards, ALoadThatRunsOutOfMemoryIsPlannedAgainButNotForEver) {
  shared.failing_loads = 4;
  start();
  EXPECT_TRUE(fails(submit(request_for(kWindow)), Fault::memory, Stage::key, {"run out"}));
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.count("load"), 5);
  EXPECT_EQ(engine->status().memory.keys, key_bytes(kWindow));
}

TEST_F(Faults, AWrongProofIsComputedAgainOnAnotherLaneAndABrokenCardIsRetired) {
  shared.broken = true;
  second.steps.close();
  shared.steps.close();
  start_two_lanes();
  const JobId job = submit(long_request(2));
  ASSERT_TRUE(shared.steps.reached() && second.steps.reached());
  second.steps.open();
  shared.steps.open();
  EXPECT_TRUE(proves(job));
  EXPECT_TRUE(eventually([&] { return engine->status().lanes.front().retired && shared.count("free") == 1; }));
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.count("quotient"), 1);
  EXPECT_EQ(second.count("quotient"), 3);
  EXPECT_EQ(engine->status().lanes[0].wrong_proofs, 1);
  EXPECT_EQ(engine->status().lanes[1].wrong_proofs, 0);
}

TEST_F(Faults, StatusDoesNotWaitForADriverThatHangsButTellsOfIt) {
  shared.vram = 8 * kGiB;
  start();
  shared.driver.close();
  ASSERT_TRUE(eventually([&] { return engine->status().lanes.front().open_reading.has_value(); }));
  EXPECT_EQ(engine->status().lanes.front().vram_free, 8 * kGiB);

  shared.vram_used = kGiB;
  shared.driver.open();
  EXPECT_TRUE(eventually([&] { return engine->status().lanes.front().vram_free == 7 * kGiB; }));
}

TEST_F(Faults, WithNoLaneLeftEveryJobFailsAndTheOwnerHearsOnce) {
  std::atomic<int> heard = 0;
  options.on_no_lane_left = [&] { ++heard; };
  shared.steps.close();
  start();
  const JobId running = submit(request_for(kWindow));
  const JobId waiting = submit_ready(request_for(kWindow));
  ASSERT_TRUE(shared.steps.reached());
  shared.lost = true;
  shared.steps.open();

  for (const JobId job : {running, waiting, submit(request_for(kWindow))}) {
    EXPECT_TRUE(outcome(job).failure.value().message.starts_with("no GPU is left"));
  }
  ASSERT_TRUE(eventually([&] { return engine->status().lanes.back().retired; }));
  EXPECT_EQ(outcome(submit(request_for(kWinning), Priority::critical)).failure.value().fault, Fault::device);
  engine.reset();
  EXPECT_EQ(heard, 1);
}

}  // namespace
}  // namespace filprove::engine
