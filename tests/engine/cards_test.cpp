// Machines of several unequal cards: no card's fault costs a proof that another could make.
#include "cpu/backend.hpp"
#include "rig.hpp"
#include "support/expect.hpp"

namespace filprove::engine {
namespace {

class TwoCards : public Rig {
 protected:
  void SetUp() override { second_urgent.remember = true; }
  void TearDown() override {
    for (test::Controls* controls : {&shared, &second}) controls->open_all();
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

  shared.broken = urgent.broken = true;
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

TEST_F(TwoCards, AnErrorThatSticksEndsTheServiceOfBoth) {
  std::atomic<int> heard = 0;
  options.on_no_lane_left = [&] { ++heard; };
  start_two_cards();
  second.lost = true;
  EXPECT_EQ(outcome(submit(request_for(kWindow))).failure.value().fault, Fault::device);
  EXPECT_TRUE(eventually([&] { return heard == 1; }));
  for (const LaneStatus& lane : engine->status().lanes) {
    EXPECT_TRUE(lane.why_retired.ends_with("only a new process can recover from")) << lane.name;
  }
}

// A failed step may have left uploads behind. Freeing a card copy waits for them, which here takes for ever.
TEST_F(TwoCards, PinnedMemoryIsNotFreedUnderOneThatWasGivenUp) {
  shared.vram = second.vram = 8 * kGiB, shared.streams = second.streams = true;
  start_two_cards();
  ASSERT_FALSE(outcome(preload(kWindow)).failure);
  const uint64_t pinned = shared.ram_used + second.ram_used;
  ASSERT_GT(pinned, 0);
  shared.frees.close();
  engine->give_up(0, "it hangs");
  ASSERT_TRUE(shared.frees.reached());

  engine->evict(kWindow);
  EXPECT_EQ(second.count("free"), 1);
  EXPECT_EQ(shared.ram_used + second.ram_used, pinned);
  EXPECT_EQ(engine->status().memory.keys, pinned);
  EXPECT_TRUE(proves(submit(request_for(kWinning))));

  engine->evict(kWinning);
  shared.frees.open();
  EXPECT_TRUE(eventually([&] { return engine->status().memory.keys == 0; }));
  EXPECT_EQ(shared.ram_used + second.ram_used, 0);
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

TEST_F(Opening, OnlyADaemonOutlivesItsOneCardAndOnlyIfItMayUseTheCpu) {
  constexpr auto kAuto = machine::BackendChoice::automatic;
  const auto open = [](machine::BackendChoice backend, bool is_daemon, bool is_free) {
    return machine::Hardware::open({.backend = backend, .threads = 2, .outlives_its_cards = is_daemon},
                                   {.usable = {cuda::Device{}}}, [=](int, ThreadPool& pool, bool) {
                                     if (!is_free) fail(Fault::device, "it is in use by another process");
                                     return cpu::make_backend(pool);
                                   });
  };
  EXPECT_EQ(open(kAuto, true, true).lanes.at(0).name, "gpu0");
  const machine::Hardware without = open(kAuto, true, false);
  EXPECT_TRUE(without.is_cpu());
  EXPECT_EQ(without.fallback, "it is in use by another process");
  EXPECT_TRUE(test::fails([&] { open(kAuto, false, false); }, Fault::device, {"in use"}));
  EXPECT_TRUE(test::fails([&] { open(machine::BackendChoice::cuda, true, false); }, Fault::device, {"in use"}));
}

}  // namespace
}  // namespace filprove::engine
