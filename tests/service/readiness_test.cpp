// The model and the watchdog's policy, on made-up machines.
#include "service/readiness.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "filecoin/key_origin.hpp"
#include "service/rehearsals.hpp"
#include "service/watchdog.hpp"

namespace filprove::service {
namespace {

using namespace std::chrono_literals;
using enum Fitness;
using filecoin::CircuitId;

const CircuitId kWindow = CircuitId::parse("wpost-32g"), kWinning = CircuitId::parse("winning-32g"),
                kPoRep = CircuitId::parse("porep-32g"), kSmall = CircuitId::parse("wpost-2k");
const Concern kAbsent{unable, "there is no key", "fetch it"};

// Two cards, and the ceremony's keys for these circuits.
Facts machine_with(std::initializer_list<CircuitId> keys) {
  Facts facts{.folder = "/keys", .cards = {{"gpu0", "H100", "GPU-a, PCI 1"}, {"gpu1", "H100", "GPU-b, PCI 2"}}};
  for (const CircuitId id : CircuitId::all()) facts.circuits[id].key.concern = kAbsent;
  for (const CircuitId id : keys) facts.circuits[id] = {.key = {.has_file = true}, .had_file = true};
  return facts;
}

Facts fallen_back(Facts facts) {
  facts.cards = {{"cpu", "CPU"}};
  facts.on_cpu = true;
  facts.fallback = "no NVIDIA driver is installed";
  return facts;
}

Fitness fitness_of(const Facts& facts, CircuitId id) {
  const Readiness readiness = assess(facts);
  return std::ranges::find(readiness.circuits, id, &Readiness::Circuit::id)->state.fitness;
}

// The first concern decides, and has a mend.
testing::AssertionResult is(const Facts& facts, Fitness fitness, std::string_view words) {
  const Readiness readiness = assess(facts);
  const Concern first = readiness.concerns.empty() ? Concern() : readiness.concerns.front();
  if (readiness.fitness == fitness && first.cause.find(words) != std::string::npos && !first.mend.empty()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << name(readiness.fitness) << ": " << first.cause << ". " << first.mend;
}

TEST(Readiness, AMachineForPoStAloneIsReadyUnlessMoreIsRequired) {
  Facts facts = machine_with({kWindow, kWinning});
  EXPECT_EQ(assess(facts).fitness, ready);
  EXPECT_EQ(std::ranges::count(assess(facts).circuits, true, &Readiness::Circuit::in_use), 4);
  EXPECT_EQ(fitness_of(facts, kWindow), ready);
  EXPECT_EQ(fitness_of(facts, kPoRep), unable);
  facts.required = {kWindow, kPoRep};
  EXPECT_TRUE(is(facts, unable, "porep-32g, which is required"));
}

TEST(Readiness, ItIsUnableWithoutAKeyAndUntilItHasLooked) {
  EXPECT_TRUE(is({}, unable, "starting"));
  Facts facts = machine_with({});
  EXPECT_TRUE(is(facts, unable, "no key in /keys"));
  facts.why_no_folder = "/keys is a link to /unmounted";
  EXPECT_TRUE(is(facts, unable, "/unmounted"));
}

TEST(Readiness, AKeyThatGoesIsMissedEvenWhileItsCopyServes) {
  Facts facts = machine_with({kWindow, kWinning});
  facts.required = {kWindow};
  facts.circuits[kWindow].key = {.concern = kAbsent};
  facts.circuits[kWindow].is_loaded = true;
  EXPECT_TRUE(is(facts, degraded, "only the loaded copy"));
  facts.circuits[kWindow].is_loaded = false;
  EXPECT_TRUE(is(facts, unable, "wpost-32g"));
  facts.required = {};
  EXPECT_TRUE(is(facts, degraded, "wpost-32g: there is no key"));
}

TEST(Readiness, TheCpuFallbackIsFatalBesideLargeKeysUnlessTheyAreForTests) {
  EXPECT_TRUE(is(fallen_back(machine_with({kSmall})), degraded, "no NVIDIA driver"));
  Facts facts = fallen_back(machine_with({kSmall, kWindow}));
  EXPECT_TRUE(is(facts, unable, "no NVIDIA driver"));
  facts.allows_test_keys = true;
  EXPECT_TRUE(is(facts, degraded, "no NVIDIA driver"));
  facts.missing_cards = {"GPU-a"};
  EXPECT_TRUE(is(facts, unable, "the named card GPU-a is missing"));

  Facts chosen = fallen_back(machine_with({kWindow, kWinning}));
  chosen.fallback = "";
  EXPECT_TRUE(is(chosen, degraded, "wpost-32g: the CPU is far too slow"));
  EXPECT_EQ(fitness_of(chosen, kWinning), ready);
}

TEST(Readiness, TheOtherCardsServeUntilNoneIsLeft) {
  Facts facts = machine_with({kWindow});
  facts.missing_cards = {"2"};
  EXPECT_TRUE(is(facts, degraded, "the named card 2 is missing"));
  facts.missing_cards = {};
  facts.cards[1].why_retired = "it hung";
  EXPECT_TRUE(is(facts, degraded, "gpu1 (H100, GPU-b, PCI 2) is out of service: it hung"));
  EXPECT_EQ(fitness_of(facts, kWindow), degraded);
  facts.cards[0].why_retired = "it is lost";
  EXPECT_TRUE(is(facts, unable, "it is lost"));
}

TEST(Rehearsals, ACpuSkipsWhatWouldTakeItMinutesAndAnIntervalOfZeroAll) {
  filecoin::Engine engine({}, machine::Hardware::open({.backend = machine::BackendChoice::cpu, .threads = 1}));
  std::vector<Rehearsal> heard;
  for (const auto interval : {0h, 1h}) {
    Rehearsals rehearsals(engine, interval, true,
                          [&](CircuitId, const Rehearsal& one, const auto&) { heard.push_back(one); });
    for (int look = 0; look < 3; ++look) rehearsals.tend({{kWindow, "a stamp"}});
  }
  ASSERT_EQ(heard.size(), 1);
  EXPECT_EQ(heard[0].result, Rehearsal::Result::skipped);
  EXPECT_EQ(heard[0].why, "the CPU would need minutes for it");
}

class Watching : public testing::Test {
 protected:
  Watching() {
    status.lanes = {{.name = "gpu0", .ordinal = 0}, {.name = "gpu1", .ordinal = 1}};
    status.keys = {{{.id = filecoin::key_id(kSmall), .lane = "gpu1", .loaded = true}, kSmall}};
  }

  void begin_step() { status.lanes[1].step = engine::LaneStatus::Step{.job = 1, .key = filecoin::key_id(kSmall)}; }

  // How long it takes to give up a card, while `change` happens between looks. Empty if it stays quiet for a day.
  std::optional<int> patience(const std::function<void()>& change = [] {}) {
    for (int second = 0; second < 86'400; second += 10) {
      if (hung = watchdog->look(status, 10); !hung.empty()) return second;
      change();
    }
    return {};
  }

  filecoin::Status status;
  std::optional<Watchdog> watchdog{Watchdog::Options{}};
  std::map<int, std::string> hung;
};

TEST_F(Watching, AStepHasTimeByItsSizeAndItsDisk) {
  begin_step();
  EXPECT_EQ(patience([&] { status.lanes[1].busy_seconds += 10; }), std::nullopt);
  EXPECT_EQ(patience(), 40);
  EXPECT_EQ(hung, (std::map<int, std::string>{{1, "a step of wpost-2k has hung for 30 s"}}));

  watchdog.emplace(Watchdog::Options{});
  status.keys[0].reread_bytes = 20'000'000'000;
  EXPECT_EQ(patience(), 1040);
  EXPECT_EQ(Watchdog::step_limit(130'000'000, 0, false), 160);

  watchdog.emplace(Watchdog::Options{.step_timeout = 0s});
  EXPECT_EQ(patience(), std::nullopt);
}

TEST_F(Watching, ALoadMayTakeAnyTimeWhileItMovesButATestMayNot) {
  status.keys[0].loaded = false;
  EXPECT_EQ(patience([&] { status.keys[0].loaded_share += 1e-5; }), std::nullopt);
  EXPECT_EQ(patience(), 310);

  status.lanes[1].retired = true;
  status.lanes[0].suspect = true;
  EXPECT_EQ(patience(), 40);
  EXPECT_TRUE(hung.contains(0));
}

TEST_F(Watching, ALoadThatHangsDoesNotCostTheLastCard) {
  status.keys[0].loaded = false;
  status.lanes[0].retired = true;
  EXPECT_EQ(patience(), std::nullopt);
}

TEST_F(Watching, AfterAHangJobsThatNeverMoveCostTheOtherCards) {
  status.jobs.resize(1);
  EXPECT_EQ(patience(), std::nullopt);
  begin_step();
  ASSERT_TRUE(patience());
  status.lanes[1].retired = true;
  EXPECT_EQ(patience(), 610);
  EXPECT_TRUE(hung.contains(0));
}

}  // namespace
}  // namespace filprove::service
