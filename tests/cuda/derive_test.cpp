// Deriving a key and proving under it, against the CPU.
#include "cpu/group_arithmetic.hpp"
#include "cuda/group_arithmetic.hpp"
#include "cuda/kernels/point_products.hpp"
#include "cuda/kernels/reverse.hpp"
#include "derive/derivation.hpp"
#include "derive/from_trapdoor.hpp"
#include "gpu.hpp"
#include "support/keyed_circuit.hpp"

namespace filprove::cuda {
namespace {

using groth16::EncodedPoint;
using groth16::Form;
using Derived = Gpu;

std::vector<EncodedPoint> points_of(std::span<const Fr> logarithms) {
  std::vector<EncodedPoint> points(logarithms.size());
  for (size_t i = 0; i < points.size(); ++i) (G1::generator() * logarithms[i]).affine().encode(points[i]);
  return points;
}

// The scalars lie at the edges of the sign, of the split and of the digits.
TEST_F(Derived, ProductsEqualTheCpus) {
  const Fr one = Fr::one(), z2 = Fr::from_limbs(std::bit_cast<Fr::Limbs>(std::array{kZSquared, Words<4>{}}));
  std::vector<Fr> scalars = random_scalars(20);
  for (const Fr& edge : {Fr{}, Fr(8), Fr(16), z2, z2 * z2 - z2, z2 * Fr(8), Fr(2).pow_vartime(127), Fr(2).inverse()}) {
    scalars.insert(scalars.end(), {edge - one, edge, edge + one, -edge});
  }
  scalars.insert(scalars.end(), {Fr::root_of_unity(2), -Fr::root_of_unity(2)});
  std::vector<Fr> logarithms = random_scalars(scalars.size());
  logarithms[3] = {};
  std::vector<EncodedPoint> got = points_of(logarithms);
  make_group_arithmetic(ordinal, pool, 64)->multiply(got, scalars);

  for (size_t i = 0; i < scalars.size(); ++i) {
    EXPECT_EQ(G1(groth16::decode(got[i])), G1::generator() * (logarithms[i] * scalars[i])) << scalars[i].hex();
  }
}

TEST_F(Derived, ButterfliesEqualTheCpusAlsoOnEqualAndOppositePoints) {
  for (const size_t levels : {1, 2, 3, 4}) {
    std::vector<Fr> logarithms = random_scalars(16), twiddles = random_scalars(size_t{1} << levels);
    const Fr quarter_turn = levels == 3 ? -Fr::root_of_unity(2) : Fr::root_of_unity(2);
    for (size_t even = 2; even < twiddles.size(); even += 2) twiddles[even + 1] = twiddles[even] * quarter_turn;
    logarithms[0] = logarithms[8] * twiddles[1], logarithms[1] = -logarithms[9] * twiddles[1];
    logarithms[2] = logarithms[11] = logarithms[4] = logarithms[12] = {};
    std::vector<EncodedPoint> got = points_of(logarithms), expected = got;
    make_group_arithmetic(ordinal, pool, 16)->butterflies(got, twiddles);
    cpu::make_group_arithmetic(pool, 16)->butterflies(expected, twiddles);
    EXPECT_TRUE(got == expected) << levels << " levels";
  }
}

TEST_F(Derived, APointOffTheCurveStopsTheWork) {
  const std::vector<Fr> scalars = random_scalars(4);
  std::vector<EncodedPoint> points = points_of(scalars);
  points[2][50] ^= 1;
  EXPECT_TRUE(test::fails([&] { make_group_arithmetic(ordinal, pool, 4)->multiply(points, scalars); }, Fault::device,
                          {"not on the curve"}));
}

TEST_F(Derived, TheOrderIsReversedAtEverySize) {
  for (uint32_t log2 = 0; log2 <= (kEmulated ? 11 : 20); ++log2) {
    std::vector<Scalar> values(size_t{1} << log2);
    for (uint32_t i = 0; i < values.size(); ++i) {
      for (uint32_t bit = 0; bit < log2; ++bit) values[i][0] = values[i][0] << 1 | (i >> bit & 1);
    }
    const DeviceMemory memory = upload(values);
    reverse_order(*stream, memory.as<Scalar>(), log2);
    values = download<Scalar>(memory);
    uint32_t next = 0;
    EXPECT_TRUE(std::ranges::all_of(values, [&](const Scalar& value) { return value[0] == next++; })) << log2;
  }
}

TEST_F(Derived, TheCardDerivesTheTrapdoorsFile) {
  test::KeyedCircuit keys({.copies = 2,
                           .head_aux = 4,
                           .block_aux = kEmulated ? 8U : 20000U,
                           .offset_rows = true,
                           .usual_aux = kEmulated ? 5U : 3000U});
  const groth16::KeyFile official(keys.path, *keys.toy.circuit);
  derive::derive_key(official, *keys.toy.circuit, keys.dir / "slow",
                     *make_group_arithmetic(ordinal, pool, kEmulated ? 8 : 1 << 14), pool, {});
  derive::derive_from_trapdoor(official, keys.toy.circuit, keys.dir / "quick", *keys.toy.backend, pool, {});
  EXPECT_TRUE(test::slurp(keys.dir / "slow") == test::slurp(keys.dir / "quick"));
}

// The first shape has more rows and inputs together than its domain has places. Every second copy has the usual bits.
TEST_F(Derived, ProofsAreTheOfficialKeysUnderEveryKindOfPlan) {
  using groth16::Offsets;
  const auto gpu = make_backend(ordinal, pool);
  const test::CircuitShape tiny{.copies = 1, .head_aux = 3, .block_aux = 1, .head_inputs = 10, .offset_rows = true};
  const test::CircuitShape usual{
      .copies = 3, .block_aux = kEmulated ? 150U : 3000U, .offset_rows = true, .usual_aux = 140};
  for (const auto& [shape, offsets] :
       {std::pair(tiny, Offsets::of_zero_bits), {usual, Offsets::of_zero_bits}, {usual, Offsets::of_usual_bits}}) {
    test::KeyedCircuit keys(shape);
    const std::shared_ptr<const r1cs::Circuit> circuit = keys.toy.circuit;
    const auto official = std::make_shared<const groth16::KeyFile>(keys.path, *circuit);
    derive::derive_from_trapdoor(*official, circuit, keys.dir / "derived", *keys.toy.backend, pool, {}, offsets);
    const derive::DerivedKey source(keys.dir / "derived", official, *circuit, pool);
    const r1cs::Witness witness = keys.random.witness(1, [](uint32_t copy) { return copy % 2 == 0; });
    const auto blinding = groth16::Blinding::fixed_for_tests(Fr(5), Fr(7));
    const groth16::ProofBytes expected = keys.toy.prove(witness, blinding);

    std::vector<groth16::Plan> plans(3, gpu->plan(*circuit, 1, {kTiB, kTiB, false, Form::derived}));
    plans[1].parks = true;
    plans[2].witness_slots = 0;
    plans[2].window_values = circuit->wide()->count() / 2;
    stream_from_three_places(plans[2], kEmulated ? 40 : 200);
    plans.push_back(plans[2]);
    plans[3].parks = true;

    for (size_t i = 0; i < plans.size(); ++i) {
      const auto key = gpu->load(source, circuit, plans[i], {});
      EXPECT_EQ(prove_unchecked(*gpu, *key, keys.toy.vk, witness, blinding), expected)
          << shape.copies << " copies, version " << int(offsets) << ", plan " << i;
    }
  }
}

TEST_F(Derived, ThePointsOfUsualRowsAreNotStreamed) {
  test::KeyedCircuit keys({.copies = 4, .block_aux = 330, .offset_rows = true, .usual_aux = 320});
  const std::shared_ptr<const r1cs::Circuit> circuit = keys.toy.circuit;
  const auto official = std::make_shared<const groth16::KeyFile>(keys.path, *circuit);
  derive::derive_from_trapdoor(*official, circuit, keys.dir / "derived", *keys.toy.backend, pool, {});
  const derive::DerivedKey source(keys.dir / "derived", official, *circuit, pool);

  const auto gpu = make_backend(ordinal, pool);
  groth16::Plan plan = gpu->plan(*circuit, 1, {kTiB, kTiB, false, Form::derived});
  stream_from_three_places(plan, 100);
  const auto key = gpu->load(source, circuit, plan, {});
  const auto bytes_for = [&](bool usual) {
    const uint64_t before = gpu->bytes_moved();
    gpu->quotient(*key, keys.random.witness(1, [=](uint32_t) { return usual; })).get();
    return gpu->bytes_moved() - before;
  };
  EXPECT_LT(bytes_for(true), bytes_for(false) / 2);
}

}  // namespace
}  // namespace filprove::cuda
