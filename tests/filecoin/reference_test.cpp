// Our circuits, witnesses and public inputs against the Rust library's and the chain's.
#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>

#include "filecoin/porep/porep.hpp"
#include "groth16/derived.hpp"
#include "solve.hpp"
#include "support/paths.hpp"

namespace filprove::filecoin {
namespace {

using nlohmann::json;

std::vector<std::string> hex(std::span<const Fr> values) {
  std::vector<std::string> digits;
  for (const Fr& value : values) digits.push_back(value.hex());
  return digits;
}

class EveryCircuit : public testing::TestWithParam<CircuitId> {};

TEST_P(EveryCircuit, EqualsTheRustLibrarys) {
  const CircuitId id = GetParam();
  const json all = json::parse(test::slurp(test::data_path("circuits.json"))).at("circuits");
  const auto expected = std::find_if(all.begin(), all.end(), [&](const json& each) { return each["id"] == id.name(); });
  ASSERT_NE(expected, all.end());

  const r1cs::Circuit& rows = *circuit(id);
  const auto counts = r1cs::nonzeros(rows);
  const auto prints = r1cs::fingerprints(rows, pool());
  const size_t b_input = rows.in_b().rank(rows.inputs());
  const json found{
      {"params_file", id.file_stem()},
      {"partitions", id.partitions()},
      {"inputs", rows.inputs()},
      {"aux", rows.aux()},
      {"rows", rows.rows()},
      {"domain_log2", rows.domain_log2()},
      {"nonzeros", {{"a", counts.a}, {"b", counts.b}, {"c", counts.c}}},
      {"density",
       {{"a_aux", rows.in_a().count() - rows.inputs()},
        {"b_aux", rows.in_b().count() - b_input},
        {"b_input", b_input}}},
      {"fingerprints", {{"a", prints.a.hex()}, {"b", prints.b.hex()}, {"c", prints.c.hex()}}},
  };
  for (const auto& [key, value] : found.items()) EXPECT_EQ(value.dump(), expected->at(key).dump()) << key;
  EXPECT_EQ(CircuitId::parse(id.name()), id);

  // Deriving a key relies on this.
  for (const r1cs::Section& section : rows.sections()) {
    const auto is_earlier = [&](uint32_t v) {
      return v < (v < rows.inputs() ? section.first_input : section.first_aux);
    };
    EXPECT_TRUE(std::ranges::all_of(section.imports, is_earlier));
  }

  // Other offsets would spoil the derived keys that users hold. These are the rows whose o_a and o_b are not zero.
  using Counts = std::array<size_t, 2>;
  const auto offset_rows = [&](groth16::Offsets offsets) {
    Counts offsets_by_side{};
    for (const r1cs::Section& section : rows.sections()) {
      for (uint32_t row = 0; row < section.block->rows(); ++row) {
        const auto [a, b] = row_offset(*section.block, row, offsets);
        offsets_by_side[0] += a.is_zero() ? 0 : section.copies;
        offsets_by_side[1] += b.is_zero() ? 0 : section.copies;
      }
    }
    return offsets_by_side;
  };
  EXPECT_EQ(rows.has_usual_bits(), id.kind == Kind::porep);
  if (id.name() == "snap-32g") {
    EXPECT_EQ(offset_rows(groth16::Offsets::of_zero_bits), (Counts{20'296'530, 0}));
  } else if (id.name() == "porep-32g") {
    EXPECT_EQ(offset_rows(groth16::Offsets::of_zero_bits), (Counts{31'877'247, 0}));
    EXPECT_EQ(offset_rows(groth16::Offsets::of_usual_bits), (Counts{37'908'003, 12'149'352}));
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryCircuit, testing::ValuesIn(CircuitId::all()),
                         [](const auto& each) { return identifier(each.param.name()); });

// The file holds the digests of parameters.json in storage-proofs-core 19.1.
TEST(OfficialKeys, HaveTheRustLibrarysDigests) {
  const json digests = json::parse(test::slurp(test::data_path("official-digests.json")));
  for (const CircuitId id : CircuitId::all()) {
    EXPECT_EQ(id.official_vk_digest(), digests.at(id.file_stem() + ".vk").get<std::string>()) << id.name();
    EXPECT_EQ(id.official_params_digest(), digests.at(id.file_stem() + ".params").get<std::string>()) << id.name();
  }
}

void expect_reference_witnesses(const test::Case& reference) {
  EXPECT_EQ(decode(reference.request, pool())->circuit_id(), reference.circuit);
  const auto task = decode(reference.request, pool());
  ASSERT_EQ(task->partitions(), reference.partitions.size());
  const PublicInputs for_verifier = public_inputs(task->statement());
  const std::vector<std::string> fingerprints = solve(*task);
  for (size_t k = 0; k < task->partitions(); ++k) {
    const test::Case::Partition& expected = reference.partitions[k];
    EXPECT_EQ(fingerprints[k], expected.witness_fingerprint) << "partition " << k;
    if (expected.public_inputs.empty()) continue;
    EXPECT_EQ(hex(task->public_inputs(k)), expected.public_inputs) << "partition " << k;
    EXPECT_EQ(hex(for_verifier.partitions[k]), expected.public_inputs) << "partition " << k;
  }
}

class SealedCase : public testing::TestWithParam<std::string> {};

TEST_P(SealedCase, HasTheRustLibrarysWitnessAndInputs) {
  expect_reference_witnesses(test::load_case(test::data_path("cases/" + GetParam())));
}

// Recording and assigning walk the same sections, so neither the number of threads nor an earlier run can show.
TEST_P(SealedCase, HasOneWitnessOnOneThreadOrMany) {
  const Request request = test::case_request(GetParam());
  ThreadPool one(1), many(13);
  const std::vector<std::string> first = solve(request, one);
  EXPECT_EQ(solve(request, many), first);
  EXPECT_EQ(solve(request, one), first);
}

INSTANTIATE_TEST_SUITE_P(, SealedCase,
                         testing::Values("porep-2k-v1", "porep-2k-v1_1", "porep-2k-synthetic",
                                         "porep-2k-non-interactive", "porep-8m-v1_1", "snap-2k", "snap-8m",
                                         "wpost-2k-v1", "wpost-2k-v1_2", "wpost-2k-padded", "wpost-8m", "winning-2k",
                                         "winning-8m"),
                         [](const auto& each) { return identifier(each.param); });

class FullSizeCase : public testing::TestWithParam<std::string> {};

TEST_P(FullSizeCase, HasTheRustLibrarysWitnessAndInputs) {
  const std::filesystem::path folder = test::external_path(GetParam());
  SKIP_WITHOUT(folder);
  expect_reference_witnesses(test::load_case(folder));
}

INSTANTIATE_TEST_SUITE_P(, FullSizeCase,
                         testing::Values("reference/cases/porep-32g-sparse", "reference/cases/porep-64g-sparse",
                                         "curio"),
                         [](const auto& each) { return identifier(std::filesystem::path(each.param).filename()); });

TEST(Witness, SatisfiesEveryRowForEachKind) {
  for (const char* name : {"porep-2k-v1_1", "snap-2k", "wpost-2k-padded", "winning-2k"}) {
    const auto task = decode(test::case_request(name), pool());
    const r1cs::Circuit& rows = *circuit(task->circuit_id());
    r1cs::Witness witness(rows.wide());
    task->witness(0, witness, pool());
    EXPECT_EQ(r1cs::first_unsatisfied_row(rows, witness, pool()), std::nullopt) << name;
  }
}

TEST(Circuit, IsBuiltOnceForAllThreads) {
  const auto get = [] { return circuit({Kind::winning_post, 64 * kGiB}); };
  auto other = std::async(std::launch::async, get);
  const auto own = get();
  EXPECT_EQ(other.get(), own);
}

// The inputs of a real 32 GiB proof of type V1 list each challenged node and its parents.
TEST(Graph, HasTheParentsOfARealSector) {
  const std::filesystem::path path = test::external_path("official-v27/seal32_x10.inputs-be32");
  SKIP_WITHOUT(path);
  const std::string file = test::slurp(path);
  const auto input = [&](size_t i) {
    return Fr::from_be_bytes(as_bytes(file).subspan(32 * i).first<32>())->limbs()[0];
  };

  const porep::Graph graph(resolve_type(Kind::porep, 3, 0));
  for (size_t challenge = 0; challenge < 180; ++challenge) {
    const size_t first = 3 * (challenge / 18 + 1) + 18 * challenge;
    const auto parents = graph.parents(input(first));
    for (size_t i = 0; i < parents.size(); ++i) ASSERT_EQ(parents[i], input(first + 1 + i)) << challenge << ", " << i;
  }
}

}  // namespace
}  // namespace filprove::filecoin
