// The test key, the CPU backend and the prover, against Groth16 worked out in the exponent.
#include <gtest/gtest.h>

#include <array>
#include <set>
#include <type_traits>
#include <vector>

#include "groth16/verifier.hpp"
#include "r1cs/composer.hpp"
#include "toy.hpp"

namespace filprove::groth16 {
namespace {

using test::CircuitShape;
using test::public_inputs;
using test::RandomCircuit;

// The paper's formulas on scalars, with no transform, no sum of points and no shortcut.
struct Oracle {
  const Fr alpha = Fr::named("alpha"), beta = Fr::named("beta"), gamma = Fr::named("gamma");
  const Fr delta = Fr::named("delta"), tau = Fr::named("tau");
  const r1cs::Circuit& circuit;
  std::vector<Fr> u, v, w;

  explicit Oracle(const r1cs::Circuit& shape) : circuit(shape), u(shape.variables()), v(u), w(u) {
    uint32_t i = 0;
    for (const r1cs::Section& section : circuit.sections()) {
      const r1cs::Block& block = *section.block;
      for (uint32_t k = 0; k < section.copies * block.rows(); ++k) {
        const Fr lambda = lagrange(i++);
        for (const auto& [matrix, sums] : {std::pair{&block.a, &u}, {&block.b, &v}, {&block.c, &w}}) {
          for (const auto& [column, coefficient] : matrix->row(k % block.rows())) {
            (*sums)[section.variable(k / block.rows(), column)] += block.coefficients[coefficient] * lambda;
          }
        }
      }
    }
  }

  uint64_t n() const { return uint64_t{1} << circuit.domain_log2(); }
  Fr t() const { return tau.pow_vartime(n()) - Fr::one(); }
  Fr combined(size_t j) const { return beta * u[j] + alpha * v[j] + w[j]; }

  Fr lagrange(uint32_t i) const {
    const Fr point = Fr::root_of_unity(circuit.domain_log2()).pow_vartime(i);
    return t() * point * (Fr(n()) * (tau - point)).inverse();
  }

  std::vector<Fr> scalars(List list) const {
    std::vector<Fr> result;
    if (list == List::h) {
      for (uint64_t i = 0; i + 1 < n(); ++i) result.push_back(tau.pow_vartime(i) * t() * delta.inverse());
    } else if (list == List::l) {
      for (size_t j = circuit.inputs(); j < u.size(); ++j) result.push_back(combined(j) * delta.inverse());
    } else {
      result = list == List::a ? u : v;
      std::erase(result, Fr{});
    }
    return result;
  }

  ProofBytes proof(const r1cs::Witness& z, const Fr& r, const Fr& s) const {
    Fr zu{}, zv{}, zw{}, l{};
    for (size_t j = 0; j < u.size(); ++j) {
      zu += z[j] * u[j], zv += z[j] * v[j], zw += z[j] * w[j];
      if (j >= circuit.inputs()) l += z[j] * combined(j);
    }
    const Fr a = alpha + zu + r * delta, b = beta + zv + s * delta;
    const Fr c = (l + zu * zv - zw) * delta.inverse() + s * a + r * b - r * s * delta;
    return Proof{(G1::generator() * a).affine(), (G2::generator() * b).affine(), (G1::generator() * c).affine()}
        .encode();
  }
};

const std::array kShapes{
    CircuitShape{},
    CircuitShape{.copies = 1, .head_aux = 0, .block_aux = 1, .head_inputs = 0, .block_inputs = 0, .imports = 0},
    CircuitShape{.copies = 2, .head_aux = 5, .block_aux = 59, .wide_percent = 0},    // 128 rows exactly
    CircuitShape{.copies = 2, .head_aux = 6, .block_aux = 59, .wide_percent = 100},  // and one more
    CircuitShape{.copies = 40, .block_aux = 7, .block_inputs = 3, .imports = 22},
    CircuitShape{.copies = 2, .block_aux = 9000, .wide_percent = 5},  // a block of several tiles
};

TEST(Prover, EqualsTheOracleAndVerifies) {
  for (size_t i = 0; i < kShapes.size(); ++i) {
    SCOPED_TRACE(i);
    const RandomCircuit random(kShapes[i], i);
    Toy toy(random.circuit(), 1 + 3 * (i % 2));
    const r1cs::Witness witness = random.witness(i);
    const Fr r = Fr::named("r"), s = Fr::named("s");
    const ProofBytes proof = toy.prove(witness, Blinding::fixed_for_tests(r, s));
    EXPECT_EQ(proof, Oracle(*toy.circuit).proof(witness, r, s));
    EXPECT_EQ(verify(toy.vk, public_inputs(*toy.circuit, witness), proof), Verdict::valid);
    EXPECT_TRUE(test_verifying_key(*toy.circuit, toy.pool) == toy.vk);
  }
}

TEST(TestKey, AnyPartOfAnyListEqualsTheOracle) {
  Toy toy(RandomCircuit().circuit());
  const Oracle oracle(*toy.circuit);
  for (const List list : kLists) {
    const std::vector<Fr> scalars = oracle.scalars(list);
    ASSERT_EQ(scalars.size(), length(*toy.circuit, list)) << name(list);
    for (size_t first = 0, count = 0; first < scalars.size(); first += count) {
      count = std::min(count + 1, scalars.size() - first);
      Bytes read(count * point_bytes(list)), expected(read.size());
      toy.key.read(list, first, read);
      toy.backend->multiply_generator(list, std::span(scalars).subspan(first, count), expected);
      EXPECT_TRUE(read == expected) << name(list) << " from " << first;
    }
  }
}

// A key has no point for a variable whose column is zero. A prover that counts 0·x as a use of x takes every later
// point from the wrong place.
TEST(Prover, ZeroTermsTakeNoPoint) {
  const r1cs::Synthesis synthesis = [](r1cs::Composer& composer) {
    composer.once([](r1cs::Builder& builder) {
      using r1cs::Row, r1cs::Sum;
      const r1cs::Num x = builder.alloc(Fr(2)), y = builder.alloc(Fr(3)), z = builder.alloc(Fr(5));
      const r1cs::Num product = builder.input(Fr(10)), factor = builder.input(Fr(5));
      builder.enforce([&] { return Row{x, Sum(x) * Fr{} + z, product}; });
      builder.enforce([&] { return Row{Sum(y) * Fr{} + x, Sum(y) + factor - y, product}; });
      builder.enforce([&] { return Row{Fr::one(), z, Sum(x) + y}; });
    });
  };
  Toy toy(std::make_shared<const r1cs::Circuit>(r1cs::record(synthesis)));
  EXPECT_EQ(length(*toy.circuit, List::a), 4U);     // the three inputs, and x
  EXPECT_EQ(length(*toy.circuit, List::b_g2), 2U);  // the second public input, and z
  r1cs::Witness witness(toy.circuit->wide());
  ASSERT_TRUE(r1cs::assign(*toy.circuit, witness, toy.pool, synthesis).empty());
  EXPECT_EQ(verify(toy.vk, std::array{Fr(10), Fr(5)}, toy.prove(witness)), Verdict::valid);
}

TEST(Prover, AWrongWitnessGivesAnInvalidProof) {
  const RandomCircuit random;
  Toy toy(random.circuit());
  r1cs::Witness witness = random.witness();
  witness.wide().back() += Fr::one();
  EXPECT_EQ(verify(toy.vk, public_inputs(*toy.circuit, witness), toy.prove(witness)), Verdict::invalid);
}

TEST(Prover, TwoRunsGiveDifferentProofs) {
  const RandomCircuit random;
  Toy toy(random.circuit());
  const r1cs::Witness witness = random.witness();
  const std::array proofs{toy.prove(witness), toy.prove(witness)};
  const Proof first = Proof::decode(proofs[0]).value(), second = Proof::decode(proofs[1]).value();
  EXPECT_FALSE(first.a == second.a || first.b == second.b || first.c == second.c);
  for (const ProofBytes& proof : proofs)
    EXPECT_EQ(verify(toy.vk, public_inputs(*toy.circuit, witness), proof), Verdict::valid);
}

// Reading b_g1 from it fails.
struct KeyWithoutB1 final : KeySource {
  explicit KeyWithoutB1(const KeySource& its_whole) : whole(its_whole) {}

  std::string description() const override { return "a key without b_g1"; }

  void read(List list, uint64_t first, std::span<uint8_t> out) const override {
    if (list == List::b_g1) fail(Fault::key, "b_g1 was read");
    whole.read(list, first, out);
  }

  const KeySource& whole;
};

TEST(Prover, WithoutB1ProofsVerifyAndShareNoPointWithAnyOther) {
  const RandomCircuit random;
  Toy toy(random.circuit());
  const r1cs::Witness witness = random.witness();
  std::vector<Proof> proofs{Proof::decode(toy.prove(witness, Blinding::fixed_for_tests({}, {}))).value()};

  const Plan plan = toy.backend->plan(*toy.circuit, 1, {.host_bytes = kTiB, .with_b1 = false});
  EXPECT_EQ(toy.backend->plan(*toy.circuit, 1, kAnyBudget).host_bytes - plan.host_bytes,
            length(*toy.circuit, List::b_g1) * point_bytes(List::b_g1));
  toy.loaded = toy.backend->load(KeyWithoutB1(toy.key), toy.circuit, plan, {});
  for (int run = 0; run < 3; ++run) {
    const ProofBytes bytes = toy.prove(witness);
    EXPECT_EQ(verify(toy.vk, public_inputs(*toy.circuit, witness), bytes), Verdict::valid);
    const Proof proof = Proof::decode(bytes).value();
    for (const Proof& other : proofs) EXPECT_FALSE(proof.a == other.a || proof.b == other.b || proof.c == other.c);
    proofs.push_back(proof);
  }
  EXPECT_TRUE(
      test::fails([&] { toy.prove(witness, Blinding::drawn_by_caller(Fr(5), Fr(7))); }, Fault::internal, {"B1"}));
}

TEST(Blinding, IsReducedNeverRepeatsAndIsWiped) {
  static_assert(!std::is_copy_constructible_v<Blinding>);
  std::set<Fr::Limbs> seen;
  for (int i = 0; i < 500; ++i) {
    const Blinding blinding = Blinding::fresh();
    for (const Fr& value : {blinding.r(), blinding.s()}) {
      EXPECT_EQ(value * Fr::one(), value);
      EXPECT_TRUE(seen.insert(value.limbs()).second);
    }
  }
  alignas(Blinding) std::array<uint8_t, sizeof(Blinding)> storage;
  std::destroy_at(new (storage.data()) Blinding(Blinding::fresh()));
  EXPECT_EQ(storage, decltype(storage){});
}

TEST(CpuBackend, RangesAndBatchesAddUpToTheWhole) {
  const RandomCircuit random;
  Toy toy(random.circuit());
  const std::array witnesses{random.witness(1), random.witness(2)};
  const std::array batch{&witnesses[0], &witnesses[1]};
  const std::array<uint32_t, 8> cuts{0, 1, 1, 4, 63, 64, 129, toy.circuit->variables()};
  std::array<Sums, 2> totals;
  for (size_t i = 1; i < cuts.size(); ++i) {
    const std::vector<Sums> parts = toy.backend->sums(*toy.loaded, batch, {cuts[i - 1], cuts[i]}).get().value;
    for (size_t k = 0; k < totals.size(); ++k) totals[k] += parts.at(k);
  }
  for (size_t k = 0; k < totals.size(); ++k) {
    const G1 h = toy.backend->quotient(*toy.loaded, witnesses[k]).get().value;
    const ProofBytes proof = finish_unchecked(toy.vk, h, totals[k], Blinding::fresh());
    EXPECT_EQ(verify(toy.vk, public_inputs(*toy.circuit, witnesses[k]), proof), Verdict::valid);
  }
}

TEST(CpuBackend, RefusesABudgetOneByteShort) {
  const Toy toy(RandomCircuit().circuit());
  const uint64_t needed = toy.backend->plan(*toy.circuit, 1, kAnyBudget).host_bytes;
  EXPECT_EQ(toy.backend->plan(*toy.circuit, 4, {.host_bytes = needed}).batch, 4U);
  EXPECT_TRUE(test::fails([&] { toy.backend->plan(*toy.circuit, 1, {.host_bytes = needed - 1}); }, Fault::memory,
                          {"of RAM", "for the key"}));
}

}  // namespace
}  // namespace filprove::groth16
