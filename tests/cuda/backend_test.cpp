// The CUDA backend against the CPU backend, on random circuits, with the key resident and streamed.
#include <atomic>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "cpu/backend.hpp"
#include "gpu.hpp"
#include "groth16/test_key.hpp"
#include "support/assigned.hpp"

namespace filprove::cuda {
namespace {

using groth16::List;
using groth16::Plan;

constexpr groth16::Budget kAmple{kTiB, kTiB};

// A key that has been read once, and can be damaged.
struct StoredKey final : groth16::KeySource {
  StoredKey(const KeySource& source, const r1cs::Circuit& circuit) {
    for (const List list : groth16::kLists) {
      lists[size_t(list)].resize(length(circuit, list) * point_bytes(list));
      source.read(list, 0, lists[size_t(list)]);
    }
  }

  std::string description() const override { return "the stored key"; }

  void read(List list, uint64_t first, std::span<uint8_t> out) const override {
    std::copy_n(&lists[size_t(list)][first * point_bytes(list)], out.size(), out.begin());
    std::atomic_ref(bytes_read) += out.size();
  }

  std::array<Bytes, groth16::kLists.size()> lists;
  mutable uint64_t bytes_read = 0;
};

void expect_equal(const groth16::Sums& got, const groth16::Sums& expected) {
  EXPECT_EQ(got.l, expected.l);
  EXPECT_EQ(got.a, expected.a);
  EXPECT_EQ(got.b1, expected.b1);
  EXPECT_EQ(got.b2, expected.b2);
}

class Backends : public Gpu {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    if (!IsSkipped()) gpu = make_backend(ordinal, pool, Urgency::normal, {}, KernelChoice::parse("xyzz,plain"));
  }

  std::unique_ptr<groth16::Backend> make_affine_backend() {
    return make_backend(ordinal, pool, Urgency::normal, {},
                        {.affine = true, .tensor = !kEmulated, .at_any_size = true});
  }

  void prepare(const test::CircuitShape& shape, size_t count) {
    const test::RandomCircuit random_circuit(shape);
    circuit = random_circuit.circuit();
    source = std::make_unique<StoredKey>(groth16::TestKey(circuit, *cpu, pool), *circuit);
    witnesses.clear(), batch.clear();
    witnesses.reserve(count);
    for (size_t w = 0; w < count; ++w) batch.push_back(&witnesses.emplace_back(random_circuit.witness(w)));

    const auto key = cpu->load(*source, circuit, cpu->plan(*circuit, count, kAmple), {});
    h = cpu->quotient(*key, witnesses[0]).get().value;
    sums = cpu->sums(*key, batch, {0, circuit->variables()}).get().value;
  }

  // Starts all steps before it takes any result. The variables are summed in two ranges.
  void check(groth16::Backend& backend, const Plan& plan, uint32_t cut) {
    const auto key = backend.load(*source, circuit, plan, {});
    const auto some = std::span(batch).first(plan.batch);
    auto quotient = backend.quotient(*key, witnesses[0]);
    auto low = backend.sums(*key, some, {0, cut}), high = backend.sums(*key, some, {cut, circuit->variables()});

    EXPECT_EQ(quotient.get().value, h);
    std::vector<groth16::Sums> got = low.get().value;
    const std::vector<groth16::Sums> rest = high.get().value;
    ASSERT_EQ(got.size(), some.size());
    for (size_t w = 0; w < got.size(); ++w) expect_equal(got[w] += rest[w], sums[w]);
  }

  // The plans for ever smaller budgets, down to the smallest that has one.
  std::vector<Plan> shrinking_plans(size_t count, uint64_t host_bytes = kTiB) const {
    std::vector<Plan> plans{gpu->plan(*circuit, count, kAmple)};
    try {
      for (;;) plans.push_back(gpu->plan(*circuit, count, {plans.back().device_bytes * 63 / 64, host_bytes, true}));
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::memory);
    }
    return plans;
  }

  std::unique_ptr<groth16::Backend> cpu = cpu::make_backend(pool), gpu;
  std::shared_ptr<const r1cs::Circuit> circuit;
  std::unique_ptr<StoredKey> source;
  std::vector<r1cs::Witness> witnesses;
  std::vector<const r1cs::Witness*> batch;
  G1 h;
  std::vector<groth16::Sums> sums;
};

TEST_F(Backends, AgreeOnCircuitsOfAwkwardShapes) {
  const uint32_t scale = kEmulated ? 1 : 100;
  for (const test::CircuitShape& shape : std::vector<test::CircuitShape>{
           {.copies = 1, .head_aux = 1, .block_aux = 1, .head_inputs = 1, .block_inputs = 0, .imports = 1},
           {.copies = 33, .block_aux = 3 * scale, .wide_percent = 10, .block_inputs = 0},
           {.copies = 2, .block_aux = 31 * scale, .wide_percent = 0},
           {.copies = 1, .head_aux = 5, .block_aux = 33 * scale, .wide_percent = 100}}) {
    SCOPED_TRACE(testing::Message() << shape.copies << " copies of " << shape.block_aux);
    prepare(shape, 2);
    check(*gpu, gpu->plan(*circuit, 2, kAmple), circuit->variables() / 3);
  }
}

// On a card the domain is large enough for the tensor cores.
TEST_F(Backends, AgreeByTheOtherMethodsResidentAndStreamed) {
  prepare({.copies = 4, .block_aux = kEmulated ? 15U : 20'000U, .wide_percent = 50}, 3);
  const auto backend = make_affine_backend();
  Plan plan = gpu->plan(*circuit, 3, kAmple);
  check(*backend, plan, circuit->variables() / 3);

  stream_from_three_places(plan, kEmulated ? 16 : 4000);
  check(*backend, plan, 1);
}

TEST_F(Backends, NeitherReadNorSumB1UnderAPlanWithoutIt) {
  prepare({}, 2);
  const uint64_t whole = gpu->plan(*circuit, 2, kAmple).key_bytes().resident;
  for (groth16::Sums& expected : sums) expected.b1.reset();
  source->bytes_read = 0;
  check(*gpu, gpu->plan(*circuit, 2, {.device_bytes = kTiB, .with_b1 = false}), 9);
  EXPECT_EQ(source->bytes_read, whole - source->lists[size_t(List::b_g1)].size());
}

// The values outside a range are wrong until its step has begun, as those of a witness in the making are.
TEST_F(Backends, TakeAWitnessRangeByRangeAndUploadEachPartOnce) {
  prepare({.copies = 9, .block_aux = kEmulated ? 30U : 900U, .wide_percent = 70}, 2);
  const r1cs::Witness& whole = witnesses[0];
  const auto rank = [&](uint32_t variable) { return circuit->wide()->rank(variable); };
  for (const uint32_t slots : {1U, 0U}) {
    Plan plan = gpu->plan(*circuit, 1, kAmple);
    plan.witness_slots = slots;
    plan.arena_bytes += kMiB;
    const auto key = gpu->load(*source, circuit, plan, {});
    const uint64_t moved = gpu->bytes_moved();

    r1cs::Witness growing(circuit->wide());
    growing.bits() = witnesses[1].bits();
    std::ranges::copy(witnesses[1].wide(), growing.wide().begin());
    groth16::Sums total;
    for (const auto [begin, end] : {groth16::VariableRange{64, 128}, {128, circuit->variables()}, {0, 64}}) {
      std::copy_n(&whole.wide()[rank(begin)], rank(end) - rank(begin), &growing.wide()[rank(begin)]);
      std::copy_n(&whole.bits().words()[begin / 64], ceil_div(end - begin, 64), &growing.bits().words()[begin / 64]);
      total += gpu->sums(*key, std::array{&std::as_const(growing)}, {begin, end}).get().value[0];
    }
    expect_equal(total, sums[0]);
    if (slots != 0) {
      EXPECT_EQ(gpu->quotient(*key, growing).get().value, h);
    }
    EXPECT_EQ(gpu->bytes_moved() - moved, r1cs::Witness::bytes(*circuit->wide()));
  }
}

// Every kind of plan that the planner makes for this circuit, once. Only a large circuit gains by fewer slots, so those
// are set by hand.
TEST_F(Backends, AgreeUnderEveryBudget) {
  prepare({.copies = 9, .block_aux = kEmulated ? 100U : 900U, .wide_percent = 10}, 2);
  const uint64_t key_bytes = gpu->plan(*circuit, 2, kAmple).key_bytes().resident;
  std::set<std::string> paths, kinds;
  for (const uint64_t host_bytes : {kTiB, key_bytes / 2}) {
    for (const Plan& plan : shrinking_plans(2, host_bytes)) {
      const std::map<std::string, bool> takes{
          {"pinned", plan.key_bytes().pinned != 0}, {"reread", plan.rereads()}, {"one by one", plan.batch == 1}};
      std::string kind;
      for (const auto& [path, taken] : takes) {
        if (taken) kind += *paths.insert(path).first + ", ";
      }
      SCOPED_TRACE(kind);
      if (kinds.insert(kind).second) check(*gpu, plan, 65);
    }
  }
  EXPECT_EQ(paths.size(), 3U);

  Plan plan = gpu->plan(*circuit, 2, kAmple);
  plan.witness_slots = 1;
  check(*gpu, plan, 65);
}

// Only a large circuit gains by parking, so the plan is made by hand. Each list has points in all three places.
TEST_F(Backends, AgreeWithAParkedVectorAndEveryListInThreePlaces) {
  prepare({.copies = 9, .block_aux = kEmulated ? 20U : 900U}, 2);
  Plan plan = gpu->plan(*circuit, 2, kAmple);
  plan.parks = true;
  stream_from_three_places(plan, kEmulated ? 6 : 200);
  check(*gpu, plan, 7);

  plan.witness_slots = 0;
  plan.window_values = circuit->wide()->count() / 4;
  check(*make_backend(ordinal, pool, Urgency::normal, kGiB), plan, circuit->variables());
}

// The witnesses have the usual bits in no copy, in all, in every second one, and in all but for one bit.
TEST_F(Backends, StreamNoPointWhereAWholeBatchHasTheUsualBits) {
  const test::CircuitShape shape{
      .copies = 4, .block_aux = kEmulated ? 330U : 9000U, .wide_percent = 20, .usual_aux = kEmulated ? 320U : 8000U};
  prepare(shape, 1);
  const test::RandomCircuit random_circuit(shape);
  const auto cpu_key = cpu->load(*source, circuit, cpu->plan(*circuit, 1, kAmple), {});
  const auto always = [](uint32_t) { return true; };
  const std::array some{
      random_circuit.witness(1), random_circuit.witness(2, always),
      random_circuit.witness(3, [](uint32_t copy) { return copy % 2 == 0; }), [&] {
        r1cs::Witness witness = random_circuit.witness(4, always);
        witness.bits().words()[(circuit->sections()[1].first_aux + shape.block_aux + shape.usual_aux / 2) / 64] ^= 1;
        return witness;
      }()};

  Plan plan = gpu->plan(*circuit, 2, kAmple);
  plan.witness_slots = some.size(), plan.circuit_bytes += kMiB;
  stream_from_three_places(plan, kEmulated ? 100 : 3000);
  const auto key = gpu->load(*source, circuit, plan, {});
  const groth16::VariableRange all{0, circuit->variables()};
  const auto bytes_for = [&](const std::vector<const r1cs::Witness*>& together) {
    const uint64_t before = gpu->bytes_moved();
    const std::vector<groth16::Sums> got = gpu->sums(*key, together, all).get().value;
    const std::vector<groth16::Sums> expected = cpu->sums(*cpu_key, together, all).get().value;
    for (size_t w = 0; w < together.size(); ++w) expect_equal(got[w], expected[w]);
    return gpu->bytes_moved() - before;
  };
  const uint64_t unusual = bytes_for({&some[0]}), usual = bytes_for({&some[1]}), half = bytes_for({&some[2]});
  EXPECT_LT(usual, unusual / 2);
  EXPECT_TRUE(usual < half && half < unusual);
  const uint64_t nearly = bytes_for({&some[3]});
  EXPECT_TRUE(usual < nearly && nearly < half);
  bytes_for({&some[1], &some[0]});
}

// With no matrices, as the library loads a key. The arena is left dirty between the two rounds.
TEST_F(Backends, AgreeOnRowsThatTheCallerGives) {
  for (const test::CircuitShape& shape : std::vector<test::CircuitShape>{
           {.copies = 0, .head_aux = 1, .head_inputs = 0, .imports = 0}, {.block_aux = kEmulated ? 30U : 90000U}}) {
    prepare(shape, 1);
    const test::Assigned assigned(*circuit, witnesses[0], pool);
    const auto outline = std::make_shared<const r1cs::Circuit>(assigned.outline, assigned.wide_aux);
    for (const bool parks : {false, true}) {
      Plan plan = gpu->plan(*outline, 1, kAmple);
      plan.parks = parks;
      const auto key = gpu->load(*source, outline, plan, {});
      for (int round = 0; round < 2; ++round) EXPECT_EQ(gpu->quotient_of_rows(*key, assigned.rows()).get().value, h);
      if (!parks) expect_equal(gpu->sums(*key, batch, {0, circuit->variables()}).get().value[0], sums[0]);
    }
  }
}

// Each list has points in all three places. Pinning is stopped once, in the middle of the list h.
TEST_F(Backends, ReadFromTheSourceWhatIsNotPinnedYetAndShareTheRest) {
  prepare({.copies = 2, .block_aux = kEmulated ? 20U : 900U}, 1);
  Plan plan = gpu->plan(*circuit, 1, kAmple);
  stream_from_three_places(plan, kEmulated ? 6 : 200);
  const auto ranges = groth16::PinnedRanges::of(plan);
  const auto points = std::make_shared<groth16::PinnedPoints>();
  const auto other = make_backend(ordinal, pool);
  const auto key = gpu->load(*source, circuit, plan, {}, points),
             others_key = other->load(*source, circuit, plan, {}, points);

  const auto bytes_read_by = [&](groth16::Backend& backend, groth16::LoadedKey& loaded) {
    source->bytes_read = 0;
    EXPECT_EQ(backend.quotient(loaded, witnesses[0]).get().value, h);
    expect_equal(backend.sums(loaded, batch, {0, circuit->variables()}).get().value[0], sums[0]);
    return source->bytes_read;
  };
  const uint64_t at_first = bytes_read_by(*gpu, *key);
  const auto stop_early = [&](uint64_t done, uint64_t) {
    if (done > (ranges.lists[0].end - ranges.lists[0].begin) / 4) fail(Fault::cancelled, "stopped");
  };
  EXPECT_TRUE(test::fails([&] { other->pin(*source, ranges, *points, stop_early); }, Fault::cancelled, {}));
  const uint64_t meanwhile = bytes_read_by(*gpu, *key);
  EXPECT_LT(meanwhile, at_first);

  other->pin(*source, ranges, *points, {});
  const uint64_t at_last = bytes_read_by(*gpu, *key);
  EXPECT_LT(at_last, meanwhile);
  EXPECT_LE(at_last, plan.key_bytes().reread);
  EXPECT_EQ(bytes_read_by(*other, *others_key), at_last);

  source->bytes_read = 0;
  gpu->pin(*source, ranges, *points, {});
  EXPECT_EQ(source->bytes_read, 0U);
}

TEST_F(Backends, AgreeWhilePointsAreBeingPinnedInLittleVram) {
  prepare({.copies = 2, .block_aux = kEmulated ? 20U : 20000U}, 1);
  const Plan plan = shrinking_plans(1).back();
  ASSERT_NE(plan.key_bytes().pinned, 0U);
  const auto points = std::make_shared<groth16::PinnedPoints>();
  const auto key = gpu->load(*source, circuit, plan, {}, points);
  EXPECT_EQ(gpu->quotient(*key, witnesses[0]).get().value, h);
  const uint64_t free = gpu->memory().free;

  std::jthread pinning([&] { gpu->pin(*source, groth16::PinnedRanges::of(plan), *points, {}); });
  for (int round = 0; round < (kEmulated ? 1 : 20); ++round) {
    EXPECT_EQ(gpu->quotient(*key, witnesses[0]).get().value, h);
    expect_equal(gpu->sums(*key, batch, {0, circuit->variables()}).get().value[0], sums[0]);
  }
  pinning.join();
  EXPECT_LE(free - gpu->memory().free, groth16::kPinningVram + 4 * kMiB);
  source->bytes_read = 0;
  EXPECT_EQ(gpu->quotient(*key, witnesses[0]).get().value, h);
  EXPECT_EQ(source->bytes_read, 0U);
}

TEST_F(Backends, PinningNamesADamagedPoint) {
  prepare({}, 1);
  const Plan plan = shrinking_plans(1).back();
  source->lists[size_t(List::b_g2)].back() ^= 1;
  groth16::PinnedPoints points;
  const std::string where = "point " + std::to_string(length(*circuit, List::b_g2) - 1) + " of its list b_g2";
  EXPECT_TRUE(
      test::fails([&] { gpu->pin(*source, groth16::PinnedRanges::of(plan), points, {}); }, Fault::key, {where}));
}

TEST_F(Backends, AWitnessIsUploadedAgainWhenItChangesOrWasDisplaced) {
  prepare({.copies = 1, .head_aux = 5, .block_aux = 20}, 3);
  const auto key = gpu->load(*source, circuit, gpu->plan(*circuit, 1, kAmple), {});
  const auto sums_of = [&](const r1cs::Witness& witness) {
    return gpu->sums(*key, std::array{&witness}, {0, circuit->variables()}).get().value[0];
  };
  for (const size_t w : {0, 1, 2, 0}) expect_equal(sums_of(witnesses[w]), sums[w]);

  witnesses[0].reset();
  witnesses[0].bits() = witnesses[1].bits();
  std::ranges::copy(witnesses[1].wide(), witnesses[0].wide().begin());
  expect_equal(sums_of(witnesses[0]), sums[1]);
}

TEST_F(Backends, AnUrgentOneWorksBesideANormalOne) {
  prepare({.copies = 2, .block_aux = kEmulated ? 10U : 2000U}, 1);
  const auto urgent = make_backend(ordinal, pool, Urgency::urgent);
  const Plan plan = gpu->plan(*circuit, 1, kAmple);
  const std::jthread beside([&] { check(*urgent, plan, 1); });
  check(*gpu, plan, 2);
}

#ifdef FILPROVE_EMULATED
TEST_F(Backends, AnUrgentOneLoadsEveryKernelBeforeItIsNeeded) {
  prepare({}, 1);
  loaded_kernels.clear();
  const auto urgent = make_backend(ordinal, pool, Urgency::urgent);
  launches_unloaded = 0;
  check(*urgent, gpu->plan(*circuit, 1, kAmple), 1);
  EXPECT_EQ(launches_unloaded, 0U);
}

TEST_F(Backends, ACardThatDoesNotAnswerKeepsNoOtherFromServing) {
  card_that_does_not_answer = 1;
  const Devices devices = find_devices();
  EXPECT_NO_THROW(make_backend(0, pool));
  card_that_does_not_answer = -1;
  EXPECT_EQ(devices.usable.size(), 1U);
  EXPECT_EQ(devices.skipped, std::vector<std::string>{"GPU 1 does not answer: emulated error"});
}
#endif

// A race in the sort or among the buckets shows once in many runs, and sooner when other kernels disturb the timing.
TEST_F(Backends, GiveOneAnswerThousandsOfTimesUnderLoad) {
  prepare({.copies = kEmulated ? 1U : 8U, .block_aux = kEmulated ? 3U : 2000U}, 2);
  const auto repeat = [&](groth16::Backend& backend) {
    const auto key = backend.load(*source, circuit, backend.plan(*circuit, batch.size(), kAmple), {});
    for (int round = 0; round < (kEmulated ? 1 : 1000) && !HasFailure(); ++round) {
      auto quotient = backend.quotient(*key, witnesses[0]);
      const std::vector<groth16::Sums> got = backend.sums(*key, batch, {0, circuit->variables()}).get().value;
      EXPECT_EQ(quotient.get().value, h) << "round " << round;
      for (size_t w = 0; w < batch.size(); ++w) expect_equal(got.at(w), sums[w]);
    }
  };
  const auto other = make_affine_backend();
  const std::jthread beside([&] { repeat(*other); });
  repeat(*gpu);
}

TEST_F(Backends, LoadingNamesADamagedPoint) {
  prepare({}, 1);
  const std::vector<Plan> plans = shrinking_plans(1);
  const Bytes modulus =
      *from_hex("1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab");
  const std::vector<std::function<void(std::span<uint8_t>)>> damages{
      [](std::span<uint8_t> point) { point.back() ^= 1; }, [](std::span<uint8_t> point) { point[0] |= 0x80; },
      [](std::span<uint8_t> point) { point[0] |= 0x40; }, [](std::span<uint8_t> point) { std::ranges::fill(point, 0); },
      [&](std::span<uint8_t> point) {  // the same point, with p added to the last part of y
        for (unsigned i = 1, carry = 0; i <= modulus.size(); ++i, carry >>= 8) {
          *(point.end() - i) = uint8_t(carry += *(point.end() - i) + *(modulus.end() - i));
        }
      }};
  for (const List list : groth16::kLists) {
    for (size_t d = 0; d < damages.size(); ++d) {
      StoredKey damaged = *source;
      const size_t index = length(*circuit, list) - 1 - d;
      damages[d](std::span(damaged.lists[size_t(list)]).subspan(index * point_bytes(list), point_bytes(list)));
      const std::string where = "point " + std::to_string(index) + " of its list " + std::string(name(list));
      const Plan& plan = d % 2 == 0 ? plans.front() : plans.back();
      EXPECT_TRUE(test::fails([&] { gpu->load(damaged, circuit, plan, {}); }, Fault::key, {where})) << "damage " << d;
    }
  }
}

TEST_F(Backends, AgreeOnAKeyWithPointsAtInfinity) {
  prepare({.copies = 1, .block_aux = 20}, 1);
  for (const List list : groth16::kLists) {
    const auto point = std::span(source->lists[size_t(list)]).first(point_bytes(list));
    std::ranges::fill(point, 0);
    point[0] = 0x40;
  }
  const auto key = cpu->load(*source, circuit, cpu->plan(*circuit, 1, kAmple), {});
  h = cpu->quotient(*key, witnesses[0]).get().value;
  sums = cpu->sums(*key, batch, {0, circuit->variables()}).get().value;
  check(*gpu, gpu->plan(*circuit, 1, kAmple), 1);
}

// The generators take 850 MiB, which any plan of a large circuit has in its arena.
TEST_F(Backends, MakingATestKeyStaysWithinThePlan) {
  prepare({}, 1);
  const uint64_t free = gpu->memory().free;
  Plan plan = shrinking_plans(1).back();
  plan.arena_bytes += kGiB;
  plan.device_bytes += kGiB;

  uint64_t least_free = free;
  const auto measure = [&](uint64_t, uint64_t) { least_free = std::min(least_free, gpu->memory().free); };
  const auto key = gpu->load(groth16::TestKey(circuit, *gpu, pool), circuit, plan, measure);
  EXPECT_LT(least_free, free);
  EXPECT_LE(free - least_free, plan.device_bytes);
  EXPECT_EQ(gpu->quotient(*key, witnesses[0]).get().value, h);
}

TEST_F(Backends, AgreeOnMultiplesOfTheGenerators) {
  std::vector<Fr> scalars = random_scalars(kEmulated ? 33 : 2049);
  scalars[0] = scalars[17] = Fr{};
  scalars[1] = Fr::one(), scalars[2] = -Fr::one(), scalars[3] = Fr(0x8000), scalars[4] = Fr(0x7fff8000);
  for (const List list : {List::h, List::b_g2}) {
    Bytes got(scalars.size() * point_bytes(list)), expected(got.size());
    gpu->multiply_generator(list, scalars, got);
    cpu->multiply_generator(list, scalars, expected);
    EXPECT_TRUE(got == expected) << name(list);
  }
}

}  // namespace
}  // namespace filprove::cuda
