// Proofs from assignments equal those from the matrices, and callers and keys share the lanes.
#include "assignments/prover.hpp"

#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "support/gated_backend.hpp"
#include "support/keyed_circuit.hpp"

namespace filprove::assignments {
namespace {

using test::Assigned;
using test::KeyedCircuit;
using Events = std::vector<std::string>;

const Fr kR = Fr::named("r"), kS = Fr::named("s");

Assignment view(const Assigned& assigned) {
  const r1cs::Outline& outline = assigned.outline;
  return {assigned.rows(),          assigned.inputs,         assigned.aux, outline.inputs_in_b.words(),
          outline.aux_in_a.words(), outline.aux_in_b.words()};
}

struct Subject : KeyedCircuit {
  using KeyedCircuit::KeyedCircuit;

  // Witnesses 1 to `count`, as one batch.
  void check(Prover& prover, size_t count = 1) {
    std::vector<Assigned> values;
    std::vector<groth16::ProofBytes> expected;
    for (size_t k = 1; k <= count; ++k) values.push_back(assigned(k)), expected.push_back(proof(k, kR, kS));
    std::vector<Assignment> batch(count);
    std::ranges::transform(values, batch.begin(), view);
    EXPECT_EQ(prover.prove(key, batch, std::vector<groth16::CallerBlinding>(count, {kR, kS})), expected);
  }

  const groth16::UnboundKey key{path};
};

void check_shapes(machine::BackendChoice backend) {
  for (const test::CircuitShape& shape : std::vector<test::CircuitShape>{
           {.copies = 0, .head_aux = 0, .head_inputs = 0, .imports = 0},
           {.copies = 0, .head_aux = 1, .wide_percent = 0, .head_inputs = 0, .imports = 0},
           {.copies = 1, .head_aux = 1, .block_aux = 63, .head_inputs = 63, .block_inputs = 0},
           {.copies = 2, .wide_percent = 100, .head_inputs = 70},
           {.copies = 3, .wide_percent = 10}}) {
    SCOPED_TRACE(testing::Message() << shape.copies << " copies, " << shape.head_aux << " in the head");
    Subject subject(shape);
    Prover prover({}, machine::Hardware::open({.backend = backend, .threads = 2}));
    subject.check(prover, 2);
  }
}

TEST(Assignments, GiveTheProofsThatTheMatricesGive) { check_shapes(machine::BackendChoice::cpu); }

TEST(Assignments, GiveThemOnAGpuToo) {
  const cuda::Devices devices = cuda::find_devices();
  if (devices.usable.empty()) GTEST_SKIP() << "no GPU: " << devices.why_none;
  check_shapes(machine::BackendChoice::cuda);
}

TEST(Assignments, SplitIntoTheWitnessAcrossTasks) {
  ThreadPool pool(2);
  const test::RandomCircuit random({.copies = 1400, .wide_percent = 5});
  const r1cs::Witness witness = random.witness();
  Assigned assigned(*random.circuit(), witness, pool);
  const r1cs::Circuit outline(assigned.outline, assigned.wide_aux);

  r1cs::Witness got(outline.wide());
  ASSERT_TRUE(split(view(assigned), got, pool));
  EXPECT_TRUE(got.bits() == witness.bits());
  EXPECT_TRUE(std::ranges::equal(got.wide(), witness.wide()));

  size_t last_bit = assigned.aux.size() - 1;
  while (assigned.wide_aux[last_bit]) --last_bit;
  assigned.aux[last_bit] = Fr(2);
  EXPECT_FALSE(split(view(assigned), got, pool));
}

class Lanes : public testing::Test {
 protected:
  ~Lanes() override { first.steps.open(), second.steps.open(); }

  void open(const Options& options = {}, bool two_lanes = false) {
    machine::Hardware hardware = machine::Hardware::open({.backend = machine::BackendChoice::cpu, .threads = 2});
    test::put_behind_gates(hardware.lanes.front(), first);
    if (two_lanes) {
      test::put_behind_gates(hardware.lanes.emplace_back("other", 1, cpu::make_backend(*hardware.pool)), second);
    }
    prover.emplace(options, std::move(hardware));
  }

  std::future<size_t> start_in_background() {
    return std::async(std::launch::async, [this] { return prover->start(subject.key, std::array{view(one)}).size(); });
  }

  Subject subject, other{{.copies = 4}};
  Assigned one = subject.assigned();
  test::Controls first, second;
  std::optional<Prover> prover;
};

TEST_F(Lanes, ABatchSharesItsPassesOverTheKey) {
  first.batch = 2;
  open();
  subject.check(*prover, 3);
  EXPECT_EQ(first.events(), (Events{"load", "quotient", "quotient", "sums of 2", "quotient", "sums of 1"}));
}

TEST_F(Lanes, AVariableThatOutgrowsABitReloadsTheKeyOnce) {
  open();
  Assigned zeros = one;  // It proves nothing, but shows the lane no wide variable.
  std::ranges::fill(zeros.aux, Fr{});
  const auto show_zeros = [&] { EXPECT_FALSE(prover->start(subject.key, std::array{view(zeros)}).finish({})); };

  show_zeros();
  subject.check(*prover);
  EXPECT_EQ(first.count("load"), 2U);
  show_zeros();
  subject.check(*prover);
  EXPECT_EQ(first.count("load"), 2U);
}

TEST_F(Lanes, AWrongResultIsComputedAgainAndNeverReturned) {
  open();
  first.wrong_quotients = 1;
  subject.check(*prover);
  EXPECT_EQ(first.count("load"), 2U);

  first.wrong_sums = 2;
  EXPECT_TRUE(test::fails([&] { subject.check(*prover); }, Fault::device, {"failed its check twice"}));
}

TEST_F(Lanes, AFailureLeavesTheLaneUsable) {
  open();
  first.failing_loads = 3;  // A load is planned again twice.
  EXPECT_TRUE(test::fails([&] { subject.check(*prover); }, Fault::memory, {"out of memory"}));
  first.failing_steps = 2;
  EXPECT_TRUE(test::fails([&] { subject.check(*prover); }, Fault::device, {"fell off the bus"}));
  subject.check(*prover);
}

TEST_F(Lanes, AnErrorThatSticksLeavesNoCard) {
  open({}, true);
  subject.check(*prover);
  first.lost = true;
  for (int call = 0; call < 2; ++call) {
    EXPECT_TRUE(test::fails([&] { subject.check(*prover); }, Fault::device, {"only a new process"}));
  }
}

TEST_F(Lanes, ABatchOfSeveralJobsKeepsItsOrder) {
  open();
  Subject tiny({.copies = 0, .head_aux = 2, .head_inputs = 1, .imports = 0});
  tiny.check(*prover, 130);
  prover->unload(tiny.key);
}

TEST_F(Lanes, ThreeCallersShareTwo) {
  first.batch = second.batch = 1;
  open({}, true);
  first.steps.close(), second.steps.close();
  std::array calls{start_in_background(), start_in_background(), start_in_background()};
  EXPECT_TRUE(first.steps.reached() && second.steps.reached());
  first.steps.open();
  EXPECT_TRUE(test::eventually([&] { return first.count("sums of 1") == 2; }));
  second.steps.open();
  for (auto& call : calls) EXPECT_EQ(call.get(), 1U);
  EXPECT_EQ(second.events(), (Events{"load", "quotient", "sums of 1"}));
}

TEST_F(Lanes, KeysStayWhileTheyFit) {
  open();
  for (Subject* next : {&subject, &other, &subject}) next->check(*prover);
  EXPECT_EQ(first.count("load"), 2U);
  prover->unload(other.key);
  subject.check(*prover);
  EXPECT_EQ(first.count("free"), 1U);
}

TEST_F(Lanes, KeysTakeTurnsInVram) {
  const uint64_t bytes = other.toy.backend->plan(*other.toy.circuit, 1, groth16::kAnyBudget).host_bytes;
  first.vram = 16 * kGiB;
  open({.vram_budget = groth16::kContextBytes + bytes});
  for (Subject* next : {&subject, &other, &subject}) next->check(*prover);
  EXPECT_EQ(first.count("load"), 3U);
  EXPECT_LE(first.vram_used, bytes);
}

TEST_F(Lanes, AnIdleOneFreesItsKeys) {
  open({.idle_release = std::chrono::milliseconds(1)});
  for (size_t round = 1; round <= 2; ++round) {
    subject.check(*prover);
    EXPECT_TRUE(test::eventually([&] { return first.count("free") == round; }));
  }
}

}  // namespace
}  // namespace filprove::assignments
