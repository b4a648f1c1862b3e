// Witnesses that are made beside the steps: a window of partitions, and the first ranges of one large witness.
#include "rig.hpp"

namespace filprove::engine {
namespace {

using SlowWindow = Rig;

TEST_F(SlowWindow, BoundsTheWitnessesOfALongJob) {
  options.memory_budget = key_bytes(kWindow) + groth16::kMaxBatch * witness_bytes(kWindow);
  shared.steps.close();
  start();
  const JobId job = submit(long_request(groth16::kMaxBatch + 2));
  ASSERT_TRUE(shared.steps.reached());
  EXPECT_EQ(std::ranges::count(engine->status().jobs.front().partitions, PartitionState::waiting), 2);
  shared.steps.open();
  EXPECT_TRUE(proves(job));
  EXPECT_EQ(shared.count("load"), 1);
}

// Stops at a gate each time that it has reported a range.
class HaltingTask final : public filecoin::Task {
 public:
  HaltingTask(std::shared_ptr<const Task> real, test::Gate& gate)
      : Task(real->statement()), real_(std::move(real)), gate_(gate) {}

 private:
  void assign(size_t partition, r1cs::Witness& witness, ThreadPool& pool,
              const r1cs::FinalRange& report) const override {
    real_->witness(partition, witness, pool, [&](uint32_t begin, uint32_t end) {
      if (report) report(begin, end);
      gate_.pass();
    });
  }

  std::shared_ptr<const Task> real_;
  test::Gate& gate_;
};

// One thread makes the copies, so they end in order.
class Overlap : public Rig {
 protected:
  Overlap() {
    shared.remember = false;
    options.overlap_wide_values = 1000;
    options.decode = [this](const filecoin::Request& request, ThreadPool& pool) {
      return std::make_shared<HaltingTask>(filecoin::decode(request, pool), reports);
    };
  }
  void TearDown() override {
    reports.open(), shared.steps.open();
    engine.reset();
  }

  void start_loaded() {
    start(test::gated_hardware(shared, urgent, 1));
    ASSERT_FALSE(outcome(preload(kWindow)).failure);
  }

  test::Gate reports;
};

TEST_F(Overlap, SumsBeginOnTheFirstSectorsAndTheRestFollows) {
  reports.close();
  start_loaded();
  const JobId post = submit(request_for(kWindow), Priority::high);
  ASSERT_TRUE(eventually([&] { return engine->status().jobs.front().timings.seconds(Stage::sums) > 0; }));
  EXPECT_EQ(engine->status().jobs.front().partitions.front(), PartitionState::waiting);
  reports.open();
  EXPECT_TRUE(proves(post));
  EXPECT_EQ(shared.events(), (Events{"load", "sums of a range", "quotient", "sums of a range", "sums of a range"}));
}

TEST_F(Overlap, ASmallWitnessTakesOnePass) {
  options.overlap_wide_values = filecoin::circuit(kWindow)->wide()->count() + 1;
  start_loaded();
  EXPECT_TRUE(proves(submit(request_for(kWindow), Priority::high)));
  EXPECT_EQ(shared.events(), (Events{"load", "quotient", "sums of 1"}));
}

TEST_F(Overlap, ABadSectorThatIsFoundLateFailsTheJobAsEver) {
  filecoin::Request bad = *request_for(kWindow);
  bad.vanilla.back().end()[-40] ^= 1;
  std::string message;
  try {
    ThreadPool pool(1);
    r1cs::Witness witness(filecoin::circuit(kWindow)->wide());
    filecoin::decode(bad, pool)->witness(0, witness, pool);
  } catch (const Error& error) {
    message = error.what();
  }
  ASSERT_TRUE(message.starts_with("sector ")) << message;

  reports.close();
  start_loaded();
  const JobId post = submit(std::make_shared<filecoin::Request>(bad), Priority::high);
  ASSERT_TRUE(shared.steps.reached());
  reports.open();
  EXPECT_TRUE(fails(post, Fault::input, Stage::witness, {message}));
  EXPECT_EQ(shared.events(), (Events{"load", "sums of a range"}));
  EXPECT_EQ(engine->status().memory.witnesses, 0);
}

}  // namespace
}  // namespace filprove::engine
