#include "r1cs/composer.hpp"

#include <vector>

#include "r1cs/inspect.hpp"
#include "support/expect.hpp"

namespace filprove::r1cs {
namespace {

// A head that allocates one factor for each copy and one for all; then copies of 68 variables, so that neighbours share
// words of the bit vector. Copy i has the input own_i·shared, and the 67 bits of a pattern.
struct Toy {
  static constexpr size_t kCopies = 40;

  static bool pattern(size_t copy, size_t i) { return (copy * 7 + i * i) % 3 != 0; }

  void operator()(Composer& composer) const {
    Num shared{};
    std::vector<Num> own;
    composer.once([&](Builder& b) {
      shared = b.alloc(Fr(3));
      for (size_t i = 0; i < kCopies; ++i) own.push_back(b.alloc(Fr(std::min(i, distinct - 1) + 10)));
    });
    const Copies copies{kCopies, distinct, [&](size_t i) { return std::vector{own[i].variable}; }};
    const std::vector<Num> products = composer.map(copies, [&](Builder& b, size_t copy) {
      const Num product = b.alloc(own[copy].value * shared.value);
      const Num input = b.input(product.value);
      b.enforce([&] { return Row{own[copy], shared, product}; });
      b.enforce([&] { return Row{input, Fr::one(), product}; });
      for (size_t i = 0; i < 67; ++i) {
        const Bit bit{b.alloc_bits_unchecked(pattern(copy, i), 1), pattern(copy, i)};
        b.enforce([&] { return Row{!bit, bit, {}}; });
      }
      b.require(copy % bad_every != 1, "copy {} is bad", copy);
      b.require(copy % bad_every != 1, "and worse");
      return product;
    });
    composer.once([&](Builder& b) {
      const Num square = b.alloc(products.back().value.square());
      b.enforce([&] { return Row{products.back(), products.back(), square}; });
    });
  }

  size_t distinct = kCopies;
  size_t bad_every = 1;
};

class ToyCircuit : public testing::Test {
 protected:
  // The weight of each variable, straight from the definition.
  std::vector<Fr> weights() const {
    std::vector<Fr> all;
    all.reserve(circuit.variables());
    for (size_t j = 0; j < circuit.inputs(); ++j) all.push_back(Fr::named("input").pow_vartime(j));
    for (size_t j = 0; j < circuit.aux(); ++j) all.push_back(Fr::named("aux").pow_vartime(j + 1));
    return all;
  }

  void expect_patterns(size_t distinct) {
    const Section& section = circuit.sections()[1];
    for (uint32_t copy = 0; copy < Toy::kCopies; ++copy) {
      const size_t source = std::min<size_t>(copy, distinct - 1);
      EXPECT_EQ(witness[1 + copy], Fr(3 * (source + 10)));
      for (uint32_t i = 0; i < 67; ++i) {
        ASSERT_EQ(witness.bits()[section.variable(copy, {Column::kAux, 1 + i})], Toy::pattern(source, i));
      }
    }
    EXPECT_EQ(first_unsatisfied_row(circuit, witness, pool), std::nullopt);
  }

  ThreadPool pool{8};
  const Circuit circuit = record(Toy{});
  Witness witness{circuit.wide()};
};

TEST_F(ToyCircuit, PlacesSectionsInOrderAndEndsWithARowForEachInput) {
  EXPECT_EQ(circuit.sections().size(), 4);
  EXPECT_EQ(circuit.inputs(), 41);
  EXPECT_EQ(circuit.aux(), 41 + 40 * 68 + 1);
  EXPECT_EQ(circuit.rows(), 40 * 69 + 1 + 41);
  EXPECT_EQ(circuit.wide()->count(), 41 + 41 + 40 + 1);
  EXPECT_EQ(circuit.aux_mask().rank(42), 1);
  EXPECT_EQ(circuit.in_a().count(), 41 + 40 + 40 * 67 + 1);
  EXPECT_EQ(circuit.in_b().count(), 1 + 1 + 40 * 67 + 1);
}

TEST_F(ToyCircuit, CopiesThatShareWordsKeepAllTheirBits) {
  for (int run = 0; run < 20; ++run) {
    ASSERT_TRUE(assign(circuit, witness, pool, Toy{}).empty());
    expect_patterns(Toy::kCopies);
  }
}

TEST_F(ToyCircuit, PaddingRepeatsTheLastCopyInAReusedWitness) {
  for (const size_t distinct : {39, 40, 1, 7}) {
    ASSERT_TRUE(assign(circuit, witness, pool, Toy{.distinct = distinct}).empty());
    expect_patterns(distinct);
    const uint32_t stride = 68, end = circuit.variables() - 1, begin = end - stride * (Toy::kCopies - distinct + 1);
    for (uint32_t v = begin; v < end; ++v) ASSERT_EQ(witness[v], witness[begin + (v - begin) % stride]);
  }
}

// Copies that are shorter than a word of bits, as long, and longer.
TEST(FinalRanges, HoldTheValuesThatTheWholeWitnessHas) {
  ThreadPool pool(4);
  for (const size_t bits : {4, 63, 150}) {
    for (const size_t distinct : {200, 120}) {
      const Synthesis synthesis = [&](Composer& composer) {
        composer.repeat({200, distinct}, [&](Builder& b, size_t copy) {
          b.alloc(b.input(Fr(copy + 2)).value);
          for (size_t i = 0; i < bits; ++i) b.alloc_bits_unchecked(Toy::pattern(copy, i), 1);
        });
      };
      const Circuit circuit = record(synthesis);
      Witness witness(circuit.wide());
      uint32_t first = 0;
      std::vector<Fr> seen;
      const FinalRange report = [&](uint32_t begin, uint32_t end) {
        EXPECT_TRUE(begin % 64 == 0 && end % 64 == 0 && begin + seen.size() <= end && (seen.empty() || begin == first));
        if (seen.empty()) first = begin;
        while (begin + seen.size() < end) seen.push_back(witness[begin + seen.size()]);
      };
      ASSERT_TRUE(assign(circuit, witness, pool, synthesis, report).empty());

      EXPECT_GT(seen.size() + 128, (distinct - 1) * (bits + 1));
      for (size_t i = 0; i < seen.size(); ++i) ASSERT_EQ(seen[i], witness[first + i]) << "variable " << first + i;
    }
  }
}

TEST_F(ToyCircuit, ReportsTheFirstViolationOfEveryCopy) {
  const std::vector<Violation> violations = assign(circuit, witness, pool, Toy{.bad_every = 16});
  ASSERT_EQ(violations.size(), 3);
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(violations[i].copy, 1 + 16 * i);
    EXPECT_EQ(violations[i].what, fmt::format("copy {} is bad", 1 + 16 * i));
  }
}

TEST_F(ToyCircuit, FindsTheFirstUnsatisfiedRow) {
  ASSERT_TRUE(assign(circuit, witness, pool, Toy{}).empty());
  witness.wide()[1 + 30] += Fr::one();
  witness.wide()[1 + 5] += Fr::one();
  EXPECT_EQ(first_unsatisfied_row(circuit, witness, pool), 5 * 69 + 1);
}

TEST_F(ToyCircuit, FingerprintsEqualTheirDefinition) {
  ASSERT_TRUE(assign(circuit, witness, pool, Toy{}).empty());
  const std::vector<Fr> weight = weights();
  Fr of_witness{};
  for (size_t j = 0; j < weight.size(); ++j) of_witness += witness[j] * weight[j];
  EXPECT_EQ(fingerprint(circuit, witness, pool), of_witness);

  Fr of_a{}, row_weight = Fr::one();
  for (const Section& section : circuit.sections()) {
    for (uint32_t copy = 0; copy < section.copies; ++copy) {
      for (size_t row = 0; row < section.block->rows(); ++row, row_weight *= Fr::named("row")) {
        for (const auto [column, coefficient] : section.block->a.row(row)) {
          of_a += row_weight * section.block->coefficients[coefficient] * weight[section.variable(copy, column)];
        }
      }
    }
  }
  EXPECT_EQ(fingerprints(circuit, pool).a, of_a);
}

TEST_F(ToyCircuit, RefusesTheWitnessOfAnotherCircuit) {
  const Circuit other = record(Toy{});
  EXPECT_TRUE(test::fails([&] { return assign(other, witness, pool, Toy{}); }, Fault::internal, {"another circuit"}));
}

// A key has no point for a variable whose coefficients in B are all zero.
TEST(Recorder, MergesRepeatedVariablesAndDropsThoseThatCancel) {
  const Circuit circuit = record([](Composer& composer) {
    composer.once([](Builder& b) {
      const Num x = b.alloc({}), y = b.alloc({}), z = b.alloc({});
      b.enforce([&] { return Row{x + y + x, x + y - x + z * Fr{}, Bit::constant(false)}; });
    });
  });
  const Block& block = *circuit.sections()[0].block;
  ASSERT_EQ(block.a.terms.size(), 2);
  EXPECT_EQ(block.coefficients[block.a.terms[0].coefficient], Fr(2));
  EXPECT_EQ(circuit.in_b().count(), 1);
  EXPECT_TRUE(circuit.in_b()[2]);
  EXPECT_EQ(nonzeros(circuit).c, 0);
}

}  // namespace
}  // namespace filprove::r1cs
