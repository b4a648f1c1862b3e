// A key's points in pinned RAM: pinned in the background whoever asked first, and waited for by no proof.
#include "rig.hpp"

namespace filprove::engine {
namespace {

class Pinning : public Rig {
 protected:
  Pinning() { shared.vram = 8 * kGiB, shared.streams = true; }

  uint64_t pinned_bytes(CircuitId id) {
    const test::GatedBackend backend(nullptr, shared);
    return backend.plan(*filecoin::circuit(id), 1, {.host_bytes = kTiB, .with_b1 = false}).host_bytes;
  }

  bool comes_to_hold(uint64_t bytes) {
    return eventually([&] { return shared.ram_used == bytes && !engine->status().lanes.front().pinning; }) &&
           engine->status().memory.keys == bytes;
  }
};

TEST_F(Pinning, AHostCopyIsPinnedAfterAPostThatDidNotWaitAndServesTheNext) {
  shared.pins.close();
  start();
  EXPECT_TRUE(proves(submit(request_for(kWindow), Priority::high)));
  EXPECT_EQ(shared.steps_from_the_file, 2);
  EXPECT_EQ(engine->status().keys.front().reread_bytes, pinned_bytes(kWindow));

  shared.pins.open();
  ASSERT_TRUE(comes_to_hold(pinned_bytes(kWindow)));
  EXPECT_EQ(engine->status().keys.front().reread_bytes, 0);
  EXPECT_TRUE(proves(submit(request_for(kWindow), Priority::high)));
  EXPECT_EQ(shared.steps_from_the_file, 2);
  EXPECT_EQ(shared.count("load"), 1);
}

TEST_F(Pinning, AHostCopyIsPinnedBesideTheStepsOfASealingJob) {
  shared.steps.close();
  start();
  const JobId job = submit(long_request(2));
  ASSERT_TRUE(shared.steps.reached() && comes_to_hold(pinned_bytes(kWindow)));
  shared.steps.open();
  EXPECT_TRUE(proves(job));
  EXPECT_EQ(shared.steps_from_the_file, 0);
}

TEST_F(Pinning, AHostCopyPausesForAWinningPostAndPinsNoPieceTwice) {
  shared.pins.close(), urgent.steps.close();
  testing::internal::CaptureStderr();
  start();
  const JobId preloading = preload(kWindow);
  ASSERT_TRUE(shared.pins.reached());
  const JobId winning = submit(request_for(kWinning), Priority::critical);
  shared.pins.open();
  ASSERT_TRUE(eventually([&] { return !engine->status().lanes.front().pinning; }));
  EXPECT_EQ(shared.pins.arrivals(), 1);
  EXPECT_FALSE(has_ended(preloading));

  urgent.steps.open();
  EXPECT_TRUE(proves(winning));
  EXPECT_FALSE(outcome(preloading).failure);
  EXPECT_EQ(shared.bytes_ever_pinned, pinned_bytes(kWindow));

  const std::string log = testing::internal::GetCapturedStderr(), line = "of wpost-2k in RAM, in the background";
  EXPECT_NE(log.find(line), std::string::npos) << log;
  EXPECT_EQ(log.find(line), log.rfind(line)) << log;
}

TEST_F(Pinning, AHostCopyIsPinnedThoughSealingTakesTheCardBackAtOnce) {
  shared.extra_device_bytes = 4 * kGiB;
  shared.steps.close();
  start();
  const JobId post = submit_ready(request_for(kWindow), Priority::high);
  const JobId sealing = submit_ready(request_for(kWinning));
  for (int step = 0; step < 2; ++step) shared.steps.let_one_pass();
  EXPECT_TRUE(proves(post));
  ASSERT_TRUE(shared.steps.reached(3));
  EXPECT_TRUE(comes_to_hold(pinned_bytes(kWindow) + pinned_bytes(kWinning)));
  EXPECT_EQ(loaded_keys(), Events{"winning-2k on cpu"});
  shared.steps.open();
  EXPECT_TRUE(proves(sealing));
}

TEST_F(Pinning, AHostCopyOfAPostTakesNoRamFromAKeyThatSealingHasJustUsed) {
  options.memory_budget = pinned_bytes(kWinning) + witness_bytes(kWinning);
  start();
  ASSERT_TRUE(proves(submit(request_for(kWinning))) && comes_to_hold(pinned_bytes(kWinning)));
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(proves(submit(request_for(kWindow), Priority::high)));
    EXPECT_TRUE(proves(submit(request_for(kWinning))));
  }
  EXPECT_EQ(shared.bytes_ever_pinned, pinned_bytes(kWinning));
}

TEST_F(Pinning, AHostCopyThatCannotBePinnedFailsAPreloadButNoProof) {
  shared.failing_pins = 1;
  start();
  EXPECT_TRUE(fails(preload(kWindow), Fault::memory, Stage::key, {"no more RAM"}));
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.pins.arrivals(), 1);
}

TEST_F(Pinning, AHostCopyOutlastsAnIdleCardsVramUntilItsRamIsWanted) {
  options.memory_budget = pinned_bytes(kWinning) + witness_bytes(kWinning);
  options.idle_release = std::chrono::milliseconds(20);
  start();
  const auto is_idle = [&] { return engine->status().keys.empty() && shared.vram_used == 0; };
  ASSERT_FALSE(outcome(preload(kWindow)).failure);
  for (const Priority priority : {Priority::normal, Priority::high}) {
    ASSERT_TRUE(eventually(is_idle));
    EXPECT_TRUE(proves(submit(request_for(kWindow), priority)));
    EXPECT_EQ(engine->status().memory.keys, pinned_bytes(kWindow));
    EXPECT_EQ(shared.bytes_ever_pinned, pinned_bytes(kWindow));
  }

  ASSERT_TRUE(eventually(is_idle));
  shared.steps.close();
  const JobId other = submit(request_for(kWinning));
  EXPECT_TRUE(comes_to_hold(pinned_bytes(kWinning)));
  shared.steps.open();
  EXPECT_TRUE(proves(other));
  ASSERT_TRUE(eventually(is_idle));
  EXPECT_EQ(engine->evict(kWinning).freed_bytes, pinned_bytes(kWinning));
  EXPECT_TRUE(comes_to_hold(0));
}

}  // namespace
}  // namespace filprove::engine
