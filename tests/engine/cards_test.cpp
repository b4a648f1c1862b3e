// Machines of several unequal cards: no card's fault costs a proof that another could make.
#include "cpu/backend.hpp"
#include "rig.hpp"

namespace filprove::engine {
namespace {

class TwoCards : public Rig {
 protected:
  void SetUp() override { second_urgent.remember = true; }
  void TearDown() override {
    for (test::Controls* controls : {&shared, &second}) controls->steps.open(), controls->loads.open();
    engine.reset();
  }

  // "gpu0" and "gpu1", each with an urgent lane.
  void start_two_cards() {
    const std::array controls{std::array{&shared, &urgent}, std::array{&second, &second_urgent}};
    start(machine::Hardware::open({0, 1}, 2, [&](int card, ThreadPool& pool, bool is_urgent) {
      return std::make_unique<test::GatedBackend>(cpu::make_backend(pool), *controls[card][is_urgent ? 1 : 0]);
    }));
  }

  test::Controls second_urgent;
};

TEST_F(TwoCards, TheOtherFinishesAWindowPostAfterADeviceError) {
  shared.steps.close(), second.steps.close();
  start_two_cards();
  const JobId post = submit(request_for(kWindow), Priority::high);
  ASSERT_TRUE(eventually([&] { return shared.steps.arrivals() + second.steps.arrivals() == 1; }));
  test::Controls& faulty = shared.steps.arrivals() == 1 ? shared : second;
  test::Controls& other = &faulty == &shared ? second : shared;
  faulty.failing_steps = 1;
  shared.steps.open(), second.steps.open();

  EXPECT_TRUE(proves(post));
  EXPECT_EQ(faulty.events(), (Events{"load", "quotient"}));
  EXPECT_EQ(other.events(), (Events{"load", "quotient", "sums of 1"}));
  EXPECT_EQ(std::ranges::count(outcome(post).timings.spans, Stage::witness, &Span::stage), 1);
}

TEST_F(TwoCards, AHungStepHoldsUpNeitherItsJobNorAnEviction) {
  shared.steps.close(), second.steps.close();
  start_two_cards();
  const JobId post = submit(request_for(kWindow), Priority::high);
  ASSERT_TRUE(eventually([&] { return shared.steps.arrivals() + second.steps.arrivals() == 1; }));
  const int hung = shared.steps.arrivals() == 1 ? 0 : 1;
  engine->give_up(hung, "it hangs");
  (hung == 0 ? second : shared).steps.open();

  EXPECT_TRUE(proves(post));
  EXPECT_GT(engine->evict(kWindow).freed_bytes, 0);
}

TEST_F(TwoCards, WinningPostMovesToTheSecondWithItsOwnLaneAndVram) {
  shared.vram = urgent.vram = second_urgent.vram = 8 * kGiB;
  second.vram = key_bytes(kWindow) + 896 * kMiB;  // The key fits only while WinningPoSt is elsewhere.
  start_two_cards();
  for (const CircuitId id : {kWinning, kWindow}) ASSERT_FALSE(outcome(preload(id)).failure);
  ASSERT_EQ(loaded_keys().size(), 3);

  shared.lost = urgent.lost = true;
  urgent.failing_steps = 1;
  EXPECT_TRUE(proves(submit(request_for(kWinning), Priority::critical)));
  ASSERT_TRUE(eventually([&] { return std::ranges::count(loaded_keys(), "winning-2k on gpu1-urgent") == 1; }));
  EXPECT_TRUE(eventually([&] { return loaded_keys().size() == 1; }));

  second.steps.close(), second.loads.close();
  const size_t steps = second_urgent.count("quotient");
  EXPECT_TRUE(proves(submit(request_for(kWinning), Priority::critical)));
  EXPECT_EQ(second_urgent.count("quotient"), steps + 1);
  EXPECT_EQ(second_urgent.count("load"), 1);
  EXPECT_EQ(engine->status().lanes.back().name, "gpu1-urgent");
}

TEST_F(TwoCards, AWrongProofIsComputedAgainWhereItsKeyFits) {
  shared.vram = 8 * kGiB, second.vram = 512 * kMiB;
  shared.wrong_quotients = 1;
  start_two_cards();
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.count("quotient"), 2);
  EXPECT_EQ(second.events(), Events{});
}

using Opening = Rig;

TEST_F(Opening, ThreeOfFourCardsServeAndTheFourthIsReported) {
  const auto all_but = [](const std::set<int>& bad) {
    return [bad](int card, ThreadPool& pool, bool) {
      if (bad.contains(card)) fail(Fault::device, "it is in use by another process");
      return cpu::make_backend(pool);
    };
  };
  EXPECT_THROW(machine::Hardware::open({0, 1}, 2, all_but({0, 1})), Error);

  start(machine::Hardware::open({0, 1, 2, 3}, 2, all_but({0})));
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  Events lanes;
  for (const LaneStatus& lane : engine->status().lanes)
    lanes.push_back(lane.name + (lane.retired ? ": " + lane.device : ""));
  EXPECT_EQ(lanes,
            (Events{"gpu1", "gpu2", "gpu3", "gpu0: not opened: it is in use by another process", "gpu1-urgent"}));
}

class HostCopy : public Rig {
 protected:
  HostCopy() { shared.vram = 8 * kGiB, shared.streams = true; }

  uint64_t pinned_bytes(CircuitId id) {
    const test::GatedBackend backend(nullptr, shared);
    return backend.plan(*filecoin::circuit(id), 1, {.host_bytes = kTiB, .with_b1 = false}).host_bytes;
  }
};

TEST_F(HostCopy, IsPinnedForTheJobsThatFollowAHurriedOne) {
  start();
  EXPECT_TRUE(proves(submit(request_for(kWindow), Priority::high)));
  EXPECT_EQ(shared.pinnings, 0);
  for (const Priority priority : {Priority::normal, Priority::high, Priority::normal}) {
    EXPECT_TRUE(proves(submit(request_for(kWindow), priority)));
    EXPECT_EQ(engine->status().memory.keys, pinned_bytes(kWindow));
  }
  EXPECT_EQ(shared.pinnings, 1);
  EXPECT_EQ(shared.count("load"), 2);
}

TEST_F(HostCopy, OutlastsAnIdleCardsVramUntilItsRamIsWanted) {
  options.memory_budget = pinned_bytes(kWinning) + witness_bytes(kWinning);
  options.idle_release = std::chrono::milliseconds(20);
  start();
  const auto is_idle = [&] { return engine->status().keys.empty() && shared.vram_used == 0; };
  ASSERT_FALSE(outcome(preload(kWindow)).failure);
  for (const Priority priority : {Priority::normal, Priority::high}) {
    ASSERT_TRUE(eventually(is_idle));
    EXPECT_TRUE(proves(submit(request_for(kWindow), priority)));
    EXPECT_EQ(engine->status().memory.keys, pinned_bytes(kWindow));
    EXPECT_EQ(shared.pinnings, 1);
  }

  ASSERT_TRUE(eventually(is_idle));
  EXPECT_TRUE(proves(submit(request_for(kWinning))));
  EXPECT_EQ(shared.pinnings, 2);
  ASSERT_TRUE(eventually(is_idle));
  EXPECT_EQ(engine->evict(kWinning).freed_bytes, pinned_bytes(kWinning));
  EXPECT_EQ(engine->status().memory.keys, 0);
}

}  // namespace
}  // namespace filprove::engine
