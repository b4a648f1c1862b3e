#include <nlohmann/json.hpp>
#include <random>

#include "filecoin/base64.hpp"
#include "filecoin/porep/c1_json.hpp"
#include "solve.hpp"
#include "support/saved_ways.hpp"

namespace filprove::filecoin {
namespace {

using nlohmann::json;  // It sorts keys, so all that it writes is in another order than the Rust library's.

using test::replaced;

std::string base64(std::string_view text) {
  Bytes letters;
  append_base64(letters, as_bytes(text), pool());
  return std::string(as_text(letters));
}

std::string unwrapped(const json& wrapper) {
  return std::string(as_text(from_base64(wrapper.at("Phase1Out").get<std::string>(), pool()).value()));
}

class PorepInput : public testing::Test {
 protected:
  Request with(std::string_view text) const {
    Request changed = request;
    changed.vanilla = {Bytes(text.begin(), text.end())};
    return changed;
  }

  // The bare C1 output after `edit`.
  Request edited(const std::function<void(json&)>& edit) const {
    json c1 = json::parse(bare);
    edit(c1);
    return with(c1.dump());
  }

  // The same for the value at a JSON pointer within the second challenge.
  Request edited(const std::string& place, const std::function<void(json&)>& edit) const {
    return edited([&](json& c1) { edit(c1.at(json::json_pointer("/vanilla_proofs/StackedDrg2KiBV1/0/1" + place))); });
  }

  static void flip(json& number) { number = number.get<int>() ^ 1; }

  Request request = test::case_request("porep-2k-v1_1");
  const std::vector<std::string> expected = solve(request);
  const std::string wrapped{as_text(request.vanilla[0])};
  const json wrapper = json::parse(wrapped);
  const std::string bare = unwrapped(wrapper);
};

TEST_F(PorepInput, MayBeBareOrWrappedInAnyKeyOrder) {
  EXPECT_EQ(solve(with(bare)), expected);
  EXPECT_EQ(solve(with(json::parse(bare).dump())), expected);
  json sorted = wrapper;
  sorted["Phase1Out"] = base64(json::parse(bare).dump());
  EXPECT_EQ(solve(with(sorted.dump())), expected);
}

TEST_F(PorepInput, MayBePrettyPrintedWithABomAndCrlf) {
  for (const json& document : {wrapper, json::parse(bare)}) {
    EXPECT_EQ(solve(with("\xEF\xBB\xBF" + replaced(document.dump(2) + "\n", "\n", "\r\n"))), expected);
  }
}

TEST_F(PorepInput, MayHaveUnknownKeysAndGosNulls) {
  json outer = wrapper;
  outer["Extra"] = {{"list", {1, "two", nullptr}}};
  outer["Phase1Out"] = base64(replaced(replaced(bare, R"("Single":)", R"("Sub":null,"Top":null,"note":-1.5,"Single":)"),
                                       R"("seed":)", R"("_lotus":"a\"b","seed":)"));
  EXPECT_EQ(solve(with(outer.dump())), expected);
}

TEST_F(PorepInput, MayEscapeItsBase64) {
  json outer = wrapper;
  std::string letters = base64(replaced(bare, R"("seed":)", R"("?":"??????","seed":)"));
  ASSERT_NE(letters.find('/'), std::string::npos);
  outer["Phase1Out"] = letters.insert(76, "\r\n");
  EXPECT_EQ(solve(with(replaced(outer.dump(), "/", "\\/"))), expected);
}

TEST_F(PorepInput, NeedsNeitherTypeNorSizeNorTheSectorOfItsWrapper) {
  request.sector_size = 0;
  request.sector.reset();
  for (const std::optional<uint64_t> unset : {std::optional<uint64_t>(), std::optional<uint64_t>(0)}) {
    request.proof_type = unset;
    EXPECT_EQ(decode(request, pool())->statement().proof_type, 5);
    EXPECT_EQ(solve(request), expected);
  }
  EXPECT_TRUE(refused(with(bare), {"sector number"}));
}

TEST_F(PorepInput, IsRefusedForAnotherMinerOrSector) {
  ++*request.sector;
  EXPECT_TRUE(refused(request, {"sector 8504", "sector 8503"}));
  EXPECT_TRUE(refused(with(bare), {"not sealed for miner f01976196 and sector 8504"}));
  --*request.sector;
  request.miner = 1000;
  EXPECT_TRUE(refused(request, {"not sealed for miner f01000 and sector 8503"}));
}

TEST_F(PorepInput, IsRefusedForAnotherTypeOrSize) {
  json outer = wrapper;
  outer["SectorSize"] = 32 * kGiB;
  EXPECT_TRUE(refused(with(outer.dump()), {"SectorSize is 34359738368", "StackedDrg2KiBV1_1"}));
  EXPECT_TRUE(refused(with(replaced(bare, "2KiBV1_1", "8MiBV1_1")), {"StackedDrg8MiBV1_1", "StackedDrg2KiBV1"}));
  EXPECT_TRUE(refused(with(replaced(bare, "2KiBV1_1", "2KiBV7")), {"unknown proof type", "StackedDrg2KiBV7"}));

  request.proof_type = 10;
  EXPECT_TRUE(refused(request, {"type 10 (StackedDrg2KiBV1_1_Feat_SyntheticPoRep)", "type 5 (StackedDrg2KiBV1_1)"}));
  request.proof_type = 20;
  EXPECT_TRUE(refused(request, {"no proof type 20"}));
  request.proof_type.reset();
  request.sector_size = 32 * kGiB;
  EXPECT_TRUE(refused(request, {"32 GiB", "2 KiB"}));
}

TEST_F(PorepInput, IsRefusedIfItOnlyClaimsToBeNonInteractive) {
  EXPECT_TRUE(refused(with(replaced(bare, "V1_1", "V1_2_Feat_NiPoRep")), {"1 partitions instead of 13"}));
}

TEST_F(PorepInput, IsRefusedIfCutAnywhere) {
  EXPECT_TRUE(refused(with(""), {"empty"}));
  EXPECT_TRUE(refused(with(wrapped.substr(0, wrapped.size() / 2)), {"cut short"}));
  EXPECT_TRUE(refused(with(bare.substr(0, bare.size() / 2)), {"cut short"}));
  for (size_t size = 1; size < bare.size(); size += 397) {
    ASSERT_TRUE(refused(with(bare.substr(0, size)), {"cut short"})) << size;
  }
  for (size_t size = bare.find("}}},") - 2, end = size + 6; size < end; ++size) {
    ASSERT_TRUE(refused(with(bare.substr(0, size)), {"cut short"})) << size;
  }

  json outer = wrapper;
  for (const size_t letters : {0, 4000, 4001}) {
    outer["Phase1Out"] = base64(bare).substr(0, letters);
    EXPECT_TRUE(refused(with(outer.dump()), {letters == 0 ? "its Phase1Out is empty" : "cut short"}));
  }
}

TEST_F(PorepInput, IsRefusedIfItIsSomethingElse) {
  EXPECT_TRUE(refused(with("[1, 2]"), {"not the JSON of a C1 output", "begins with \"[1, 2]\""}));
  EXPECT_TRUE(refused(with(" \r\n"), {"it is empty"}));
  EXPECT_TRUE(refused(with("\xFF\xFE{"), {"UTF-16"}));
  EXPECT_TRUE(refused(with("\x1F\x8B\x08"), {"compressed"}));
  EXPECT_TRUE(refused(with(wrapper.at("Phase1Out").dump()), {"base64: decode it"}));
  EXPECT_TRUE(refused(with(as_text(test::case_request("snap-2k").vanilla[0])), {"not the JSON of a C1 output"}));
  EXPECT_TRUE(refused(with("{}"), {"neither Phase1Out nor vanilla_proofs"}));
  EXPECT_TRUE(refused(with(R"({"Phase1Out": 7})"), {"Phase1Out", "string"}));
  EXPECT_TRUE(refused(with(R"({"Phase1Out": "ab*d"})"), {"not base64"}));
  EXPECT_TRUE(refused(with(wrapped + wrapped), {"more follows"}));
  EXPECT_TRUE(refused(with(R"({"seed": 1, )" + bare.substr(1)), {"seed", "twice"}));
  request.vanilla.clear();
  EXPECT_TRUE(refused(request, {"one C1 output, not 0"}));
}

TEST_F(PorepInput, NamesAMistypedOrMissingValue) {
  const std::string leaf = "/comm_d_proofs/data/Single/leaf";
  EXPECT_TRUE(refused(edited([](json& c1) { c1.erase("ticket"); }), {"no ticket"}));
  EXPECT_TRUE(refused(edited([](json& c1) { c1["comm_r"] = "bagb"; }), {"comm_r", "array"}));
  EXPECT_TRUE(
      refused(edited([](json& c1) { c1["vanilla_proofs"].front()[0].erase(1); }), {"1 challenges instead of 2"}));
  EXPECT_TRUE(refused(edited([](json& c1) { c1["vanilla_proofs"].front().clear(); }), {"0 partitions instead of 1"}));
  EXPECT_TRUE(refused(edited(leaf, [](json& v) { v.erase(0); }), {"challenge 1", "leaf has 31 elements"}));
  EXPECT_TRUE(refused(edited(leaf, [](json& v) { v[0] = 256; }), {"leaf holds 256"}));
  EXPECT_TRUE(refused(edited(leaf, [](json& v) { v[0] = -1; }), {"leaf", "whole number"}));
  EXPECT_TRUE(refused(edited(leaf, [](json& v) { v[31] = 255; }), {"leaf is not a field element"}));
  EXPECT_TRUE(
      refused(edited("/comm_d_proofs/data/Single/path/path/0/index", [](json& v) { v = 2; }), {"index holds 2"}));
}

TEST_F(PorepInput, NamesTheChallengeWithAChangedLabelOrPath) {
  const std::string columns = "/replica_column_proofs", sibling = "/data/Single/path/path/1/hashes/0/0";
  const std::pair<std::string, std::string_view> cases[] = {
      {columns + "/drg_parents/2/column/rows/1/0", "parent node"},
      {columns + "/exp_parents/7/inclusion_proof" + sibling, "parent node"},
      {columns + "/c_x/column/rows/1/0", "in layer 2"},
      {columns + "/c_x/inclusion_proof" + sibling, "node's labels"},
      {columns + "/drg_parents/0/inclusion_proof/data/Single/path/path/0/index", "but the parent is"},
      {"/comm_d_proofs/data/Single/leaf/0", "comm_d"},
      {"/comm_d_proofs" + sibling, "comm_d"},
      {"/comm_r_last_proof" + sibling, "comm_r_last"},
  };
  for (const auto& [place, cause] : cases)
    EXPECT_TRUE(refused(edited(place, flip), {"partition 0, challenge 1", cause})) << place;
}

TEST_F(PorepInput, NamesAChangedPublicValue) {
  const std::pair<const char*, std::string_view> cases[] = {{"comm_r", "comm_r is not the hash"},
                                                            {"seed", "its seed"},
                                                            {"ticket", "replica id"},
                                                            {"comm_d", "replica id"},
                                                            {"replica_id", "replica id"}};
  for (const auto& [key, cause] : cases)
    EXPECT_TRUE(refused(edited([&](json& c1) { flip(c1[key][0]); }), {cause})) << key;
}

TEST_F(PorepInput, HasLimitsOfNestingAndSize) {
  const auto with_extra = [&](const std::string& value) { return with(R"({"extra":)" + value + "," + bare.substr(1)); };
  const auto nested = [](size_t depth) { return std::string(depth, '[') + '0' + std::string(depth, ']'); };
  EXPECT_EQ(solve(with_extra(nested(64))), expected);
  EXPECT_TRUE(refused(with_extra(nested(65)), {"nests more than 64 deep"}));
  EXPECT_TRUE(refused(with_extra(nested(1'000'000)), {"nests more than 64 deep"}));
  EXPECT_TRUE(refused(with_extra('"' + std::string(16 * kMiB, 'x') + '"'), {"larger than 16 MiB"}));

  std::string many = "0";
  for (int i = 0; i < 5000; ++i) many += fmt::format(R"(,"{}":0)", i);
  EXPECT_TRUE(refused(with_extra(many), {"more than 4096 keys"}));
}

TEST_F(PorepInput, WithAnyByteChangedIsRefusedOrGivesTheSameWitness) {
  for (int run = 0; run < 150; ++run) {
    std::mt19937_64 random(run);
    std::string text = run % 5 == 0 ? wrapped : bare;
    text[random() % text.size()] = std::string_view("0179[]{},:\"\\-e =")[random() % 16];
    try {
      ASSERT_EQ(solve(with(text)), expected) << run;
    } catch (const Error& error) {
      ASSERT_EQ(error.fault(), Fault::input) << error.what();
    }
  }
}

// So the Rust library can read a synthetic sector.
TEST_F(PorepInput, IsWrittenBackAsTheRustLibraryWroteIt) {
  porep::C1 c1 = porep::read_c1(request.vanilla[0], pool());
  const json written = json::parse(porep::write_c1(c1, pool()));
  EXPECT_EQ(written.at("SectorNum"), wrapper.at("SectorNum"));
  EXPECT_EQ(written.at("SectorSize"), wrapper.at("SectorSize"));
  EXPECT_TRUE(unwrapped(written) == bare);
}

}  // namespace
}  // namespace filprove::filecoin
