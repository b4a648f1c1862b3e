// Each gadget's rows determine every variable that it allocates. So a witness from the native path that satisfies the
// recorded rows is the one that evaluating those rows bit by bit, or term by term, would give.
#include <nlohmann/json.hpp>
#include <random>

#include "gadgets/dot_product.hpp"
#include "gadgets/merkle.hpp"
#include "gadgets/numbers.hpp"
#include "gadgets/poseidon.hpp"
#include "gadgets/sha256.hpp"
#include "r1cs/composer.hpp"
#include "r1cs/inspect.hpp"
#include "support/expect.hpp"
#include "support/paths.hpp"

namespace filprove::gadgets {
namespace {

struct Outcome {
  Fr value;
  uint32_t rows;
};

// Records and assigns `gadget`, expects that its rows hold, and returns what the variable of its result holds.
Outcome run(const std::function<Num(Builder&)>& gadget) {
  Num result{};
  const auto synthesis = [&](r1cs::Composer& composer) { composer.once([&](Builder& b) { result = gadget(b); }); };
  const r1cs::Circuit circuit = r1cs::record(synthesis);
  const Variable recorded = result.variable;

  ThreadPool pool(1);
  r1cs::Witness witness(circuit.wide());
  EXPECT_TRUE(r1cs::assign(circuit, witness, pool, synthesis).empty());
  EXPECT_EQ(r1cs::first_unsatisfied_row(circuit, witness, pool), std::nullopt);
  EXPECT_EQ(result.variable, recorded);
  EXPECT_EQ(witness[circuit.inputs() + recorded.index()], result.value);
  return {result.value, circuit.rows() - circuit.inputs()};
}

std::vector<Fr> arbitrary(size_t count, uint64_t seed = 0) {
  std::vector<Fr> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = Fr::named(fmt::format("{} {}", seed, i));
  return values;
}

TEST(DotProduct, EqualsSeparateMultiplicationsAtEveryLengthAndAtTheExtremes) {
  Fr largest;  // The reduction sees the Montgomery form, so that is what must be r − 1.
  std::ranges::copy((-Fr::one()).limbs(), largest.raw().l);
  for (size_t count = 0; count <= 15; ++count) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      std::vector<Fr> x = arbitrary(count, seed), y = arbitrary(count, ~seed);
      if (seed < 2) x.assign(count, largest), y.assign(count, seed == 0 ? largest : Fr{});
      Fr expected{};
      for (size_t i = 0; i < count; ++i) expected += x[i] * y[i];
      ASSERT_EQ(dot_product(x.data(), y), expected) << count << " terms, seed " << seed;
    }
  }
}

TEST(Poseidon, NativeValuesSatisfyTheRows) {
  for (const auto& [arity, rows] : {std::pair{2, 311}, {8, 505}, {11, 598}}) {
    for (const Domain domain : {Domain::merkle, Domain::randomness}) {
      const std::vector<Fr> preimage = arbitrary(arity);
      const Outcome outcome = run([&](Builder& b) { return poseidon(b, alloc_all(b, preimage), domain); });
      EXPECT_EQ(outcome.value, poseidon(preimage, domain));
      EXPECT_EQ(outcome.rows, rows);
    }
  }
}

TEST(Poseidon, MatchesNeptuneAndCurio) {
  const std::filesystem::path folder = test::external_path("poseidon");
  SKIP_WITHOUT(folder);
  size_t checked = 0;
  for (const auto& vector : nlohmann::json::parse(test::slurp(folder / "poseidon-merkle-standard.json"))) {
    std::vector<Fr> preimage;
    for (const uint64_t input : vector.at("inputs")) preimage.emplace_back(input);
    if (preimage.size() != 2 && preimage.size() != 8 && preimage.size() != 11) continue;
    EXPECT_EQ("0x" + poseidon(preimage).hex(), vector.at("output_integer_hex").get<std::string>());
    ++checked;
  }
  EXPECT_EQ(checked, 3);

  const auto curio = nlohmann::json::parse(test::slurp(folder / "curio-arity8.json"));
  std::vector<Fr> preimage;
  for (const auto& input : curio.at("inputs")) {
    preimage.push_back(*Fr::from_le_bytes(ByteView(*from_hex(input.get<std::string>())).first<32>()));
  }
  EXPECT_EQ(to_hex(poseidon(preimage).le_bytes()), curio.at("output").get<std::string>());
}

// Every case of padding, with constant bits in all places.
TEST(Sha256, WordsSatisfyTheRowsAndEqualOpenSsl) {
  for (const size_t size : {1, 31, 55, 56, 63, 64, 65, 128}) {
    for (const unsigned percent_variable : {100, 70, 10}) {
      std::mt19937_64 random(size + percent_variable);
      std::vector<Byte> message(size);
      Bytes plain;
      for (Byte& byte : message) {
        const bool whole = plain.empty() || random() % 100 < percent_variable;
        byte = {uint8_t(random()), uint8_t(whole ? 8 : random() % 2 * (random() % 8))};
        plain.push_back(byte.value);
      }
      const Outcome outcome = run([&](Builder& b) {
        for (Byte& byte : message)
          byte.first = alloc_bits(b, {byte.value % (1U << byte.variables)}, byte.variables).first;
        return sha256(b, message);
      });
      ASSERT_EQ(outcome.value, sha256_to_field({plain})) << size << " bytes, " << percent_variable << "% variable";
    }
  }
}

TEST(Sha256, TakesAMessageThatBeginsWithConstants) {
  const Outcome outcome = run([](Builder& b) {
    std::vector<Byte> message(100, Byte{'a'});
    write_bytes(alloc_bits(b, {'b'}, 8), std::span(message).last(1));
    return sha256(b, message);
  });
  EXPECT_EQ(outcome.value, sha256_to_field({as_bytes(std::string(99, 'a') + 'b')}));
}

TEST(Merkle, APathLeadsToTheSameRootFromEveryPlace) {
  const Tree tree{Tree::kPoseidon, 4};  // eight children, and then two
  const std::vector<Fr> leaves = arbitrary(16);
  const std::array halves{poseidon(std::span(leaves).first(8)), poseidon(std::span(leaves).last(8))};
  for (uint64_t index = 0; index < 16; ++index) {
    Opening opening{.leaf = leaves[index], .index = index};
    for (uint64_t i = index / 8 * 8; i < index / 8 * 8 + 8; ++i) {
      if (i != index) opening.path.push_back(leaves[i]);
    }
    opening.path.push_back(halves[1 - index / 8]);
    EXPECT_EQ(path_root(tree, opening), poseidon(halves));
    EXPECT_EQ(run([&](Builder& b) { return open_at_input(b, tree, b.alloc(opening.leaf), opening); }).value,
              poseidon(halves));
  }
}

TEST(Merkle, ABinaryPathHashesTheLargestFieldElements) {
  const Tree tree{Tree::kSha256, 2};
  const Opening opening{.leaf = -Fr::one(), .index = 1, .path = {-Fr(2), Fr{}}};
  const Fr left = sha256_to_field({(-Fr(2)).le_bytes(), (-Fr::one()).le_bytes()});
  EXPECT_EQ(run([&](Builder& b) { return open_at_input(b, tree, b.alloc(opening.leaf), opening); }).value,
            sha256_to_field({left.le_bytes(), Bytes32{}}));
}

TEST(Select, PicksEachChoice) {
  const std::vector<Fr> choices = arbitrary(8);
  for (uint64_t index = 0; index < 8; ++index) {
    const Outcome outcome = run([&](Builder& b) {
      const BitRun bits = alloc_bits(b, {index}, 3);
      return select(b, std::array{bits[0], bits[1], bits[2]}, alloc_all(b, choices));
    });
    EXPECT_EQ(outcome.value, choices[index]);
  }
}

}  // namespace
}  // namespace filprove::gadgets
