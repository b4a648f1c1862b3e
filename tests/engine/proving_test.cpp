// What comes out of the engine: verified proofs, their timings, or a failure that names its cause.
#include "rig.hpp"
#include "support/hollow_key.hpp"

namespace filprove::engine {
namespace {

using Proving = Rig;

TEST_F(Proving, JobsThatRunTogetherEachGetTheirOwnProof) {
  shared.remember = false;
  shared.steps.close();
  start();
  const JobId first = submit_ready(request_for(kWindow, 0));
  const JobId other = submit_ready(request_for(kWindow, 1));
  shared.steps.open();
  EXPECT_TRUE(proves(first));
  EXPECT_TRUE(proves(other));
  EXPECT_NE(outcome(first).statement, outcome(other).statement);
}

TEST_F(Proving, ANewRequestInAReusedBufferGetsANewProof) {
  start();
  for (const uint64_t seed : {0, 1}) {
    EXPECT_TRUE(proves(submit(request_for(kWindow, seed))));
    EXPECT_EQ(engine->status().memory.spare, witness_bytes(kWindow));
  }
}

TEST_F(Proving, OneRequestTwiceGivesDifferentProofs) {
  start();
  const JobId first = submit(request_for(kWindow));
  const JobId again = submit(request_for(kWindow));
  EXPECT_TRUE(proves(first));
  EXPECT_TRUE(proves(again));
  EXPECT_NE(outcome(first).proof, outcome(again).proof);
}

TEST_F(Proving, AJobsPartitionsShareOnePassOfSumsAndEachStageIsTimed) {
  start();
  const JobId job = submit(long_request(2));
  ASSERT_TRUE(proves(job));
  EXPECT_EQ(shared.events(), (Events{"load", "quotient", "quotient", "sums of 2"}));

  const Timings timings = outcome(job).timings;
  for (const Stage stage : {Stage::witness, Stage::quotient, Stage::sums, Stage::verify}) {
    EXPECT_EQ(std::ranges::count(timings.spans, stage, &Span::stage), 2) << name(stage);
    EXPECT_GT(timings.seconds(stage, 0), 0);
    EXPECT_DOUBLE_EQ(timings.seconds(stage, 0) + timings.seconds(stage, 1), timings.seconds(stage));
  }
  EXPECT_GT(timings.seconds(Stage::decode), 0);
  EXPECT_GT(timings.seconds(Stage::key), 0);
  for (const Span& span : timings.spans) {
    EXPECT_TRUE(timings.submitted <= span.start && span.start <= span.end && span.end <= timings.ended);
    EXPECT_EQ(span.lane, span.stage >= Stage::key && span.stage <= Stage::sums ? "cpu" : "");
  }
  EXPECT_GT(engine->status().lanes.front().busy_seconds, 0);
}

TEST(Timings, WaitingIsWhatNoSpanCovers) {
  const auto at = [](int seconds) { return Clock::time_point(std::chrono::seconds(seconds)); };
  const Timings timings{at(0),
                        at(20),
                        {{Stage::quotient, 0, "", at(10), at(12)},
                         {Stage::key, {}, "", at(1), at(7)},
                         {Stage::witness, 0, "", at(2), at(4)}}};
  EXPECT_EQ(timings.waiting_seconds(), 1 + 3 + 8);
}

TEST_F(Proving, WaitingJobsFillTheRoomInABatch) {
  shared.batch = 2;
  shared.steps.close();
  start();
  const JobId first = submit_ready(request_for(kWindow, 0));
  const JobId other = submit_ready(request_for(kWindow, 1));
  shared.steps.open();
  EXPECT_TRUE(proves(first));
  EXPECT_TRUE(proves(other));
  EXPECT_EQ(shared.events(), (Events{"load", "quotient", "sums of 2", "quotient"}));

  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.events().back(), "sums of 1");
}

TEST_F(Proving, ASmallBatchTakesSeveralPasses) {
  shared.batch = 1;
  start();
  EXPECT_TRUE(proves(submit(long_request(2))));
  EXPECT_EQ(shared.events(), (Events{"load", "quotient", "sums of 1", "quotient", "sums of 1"}));
}

TEST_F(Proving, BadInputInTheLastPartitionFailsBeforeTheKeyIsLoaded) {
  options.witnesses_before_key = true;
  damaged_partition = 1;
  start();
  EXPECT_TRUE(fails(submit(long_request(2)), Fault::input, Stage::witness, {"partition 1 is damaged"}));
  EXPECT_EQ(shared.loads.arrivals(), 0);
  EXPECT_EQ(engine->status().memory.witnesses, 0);
}

TEST_F(Proving, ACutRequestFailsInDecodingAndHarmsNoOtherJob) {
  start();
  filecoin::Request cut = *request_for(kWindow);
  cut.vanilla.back().resize(100);
  const JobId bad = submit(std::make_shared<filecoin::Request>(cut));
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_TRUE(fails(bad, Fault::input, Stage::decode, {}));
}

TEST_F(Proving, OnlyAWrongPartitionIsComputedAgain) {
  shared.wrong_quotients = 1;
  start();
  EXPECT_TRUE(proves(submit(long_request(2))));
  EXPECT_EQ(shared.events(),
            (Events{"load", "quotient", "quotient", "sums of 2", "free", "load", "quotient", "sums of 1"}));
}

TEST_F(Proving, AWrongWinningPostIsComputedAgain) {
  urgent.wrong_sums = 1;
  start();
  EXPECT_TRUE(proves(submit(request_for(kWinning), Priority::critical)));
  EXPECT_EQ(urgent.count("sums of 1"), 2);
}

TEST_F(Proving, AProofThatIsWrongTwiceFailsAndItsKeyIsLoadedAfresh) {
  shared.wrong_sums = 2;
  start();
  const JobId job = submit(request_for(kWindow));
  EXPECT_TRUE(fails(job, Fault::device, Stage::verify, {"partition 0", "failed its check"}));
  EXPECT_EQ(outcome(job).failure->card, "cpu (CPU (2 threads))");
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.count("load"), 3);
  EXPECT_FALSE(engine->status().lanes.front().retired);
}

TEST_F(Proving, AfterOneDeviceErrorTheOnlyCardComputesThePartitionAgain) {
  shared.failing_steps = 1;
  start();
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(shared.events(), (Events{"load", "quotient", "quotient", "sums of 1"}));
}

TEST_F(Proving, ASecondDeviceErrorFailsThatJobAlone) {
  shared.failing_steps = 2;
  start();
  const JobId job = submit(request_for(kWindow));
  EXPECT_TRUE(fails(job, Fault::device, Stage::quotient, {"fell off the bus"}));
  EXPECT_TRUE(proves(submit(request_for(kWindow))));
  EXPECT_EQ(outcome(job).failure->card, "cpu (CPU (2 threads))");
}

// Needs no key, and answers with valid points that are wrong.
class BrokenBackend final : public groth16::Backend {
 public:
  std::string name() const override { return "broken"; }
  Memory memory() const override { return {}; }
  groth16::Plan plan(const r1cs::Circuit&, uint32_t, groth16::Budget) const override { return {}; }
  void multiply_generator(groth16::List, std::span<const Fr>, std::span<uint8_t>) override {}

  std::unique_ptr<groth16::LoadedKey> load(const groth16::KeySource&, std::shared_ptr<const r1cs::Circuit>,
                                           const groth16::Plan&, const Progress&,
                                           std::shared_ptr<const groth16::PinnedPoints>) override {
    return std::make_unique<groth16::LoadedKey>();
  }

  std::future<groth16::Timed<G1>> quotient(groth16::LoadedKey&, const r1cs::Witness&) override {
    return std::async([] { return groth16::Timed<G1>{G1::generator()}; });
  }

  std::future<groth16::Timed<G1>> quotient_of_rows(groth16::LoadedKey&, const groth16::RowValues&) override {
    return std::async([] { return groth16::Timed<G1>{G1::generator()}; });
  }

  std::future<groth16::Timed<std::vector<groth16::Sums>>> sums(groth16::LoadedKey&,
                                                               std::span<const r1cs::Witness* const>,
                                                               groth16::VariableRange) override {
    return std::async([] { return groth16::Timed<std::vector<groth16::Sums>>{{groth16::Sums{}}}; });
  }
};

TEST_F(Proving, NoKindOfProofLeavesUnverified) {
  const test::TempDir dir;
  options.keys.path = dir.path();
  for (const filecoin::Kind kind : filecoin::kKinds) {
    machine::Hardware hardware = machine::Hardware::open({.backend = machine::BackendChoice::cpu, .threads = 2});
    hardware.lanes.front().backend = std::make_unique<BrokenBackend>();
    hardware.urgent.front().backend = std::make_unique<BrokenBackend>();
    start(std::move(hardware));
    const CircuitId id{kind, 2 * kKiB};
    test::write_hollow_key(options.keys.params_path(id), *filecoin::circuit(id));
    const JobId job = submit(request_for(id), filecoin::default_priority(kind));
    EXPECT_TRUE(fails(job, Fault::device, Stage::verify, {id.name(), "failed its check"}));
  }
}

}  // namespace
}  // namespace filprove::engine
