#include <set>

#include "filecoin/post/post.hpp"
#include "filecoin/scheme.hpp"
#include "solve.hpp"

namespace filprove::filecoin {
namespace {

using test::fails;

TEST(Miner, IsANumberOrAnIdAddress) {
  for (const char* text : {"1000", "f01000", "t01000"}) EXPECT_EQ(parse_miner(text), 1000);
  EXPECT_EQ(parse_miner("f00"), 0);
  for (const char* text : {"", "f0", "f1000", "f3abc", "01000", "-1", " 1000", "1000x", "18446744073709551616"}) {
    EXPECT_TRUE(fails([&] { parse_miner(text); }, Fault::usage, {"not a miner"})) << text;
  }
}

TEST(SectorSize, IsOneOfFive) {
  for (const char* text : {"32GiB", "32g", "34359738368"}) EXPECT_EQ(parse_sector_size(text), 32 * kGiB);
  for (const char* text : {"", "16GiB", "32GB", "big"}) {
    EXPECT_TRUE(fails([&] { parse_sector_size(text); }, Fault::usage, {"not a sector size", "32GiB"})) << text;
  }
}

TEST(Commitment, IsHexOrACidOfTheRightKind) {
  const std::string replica = "bagboea4b5abcbx3jccdohrttzfneleehcpkmle4oltwuh4q3rcf5tpdodaoj6mtl";
  const std::string comm_r = "df691086e3c673c95a45908713d4c5938e5ced43f21b888bd9bc6e181c9f326b";
  const std::string zeros = "baga6ea4seaqao7s73y24kcutaosvacpdjgfe5pw76ooefnyqw4ynr3d2y6x2mpq";  // 32 GiB of them
  EXPECT_EQ(to_hex(parse_commitment(replica, Commitment::replica)), comm_r);
  EXPECT_EQ(to_hex(parse_commitment("0x" + comm_r, Commitment::replica)), comm_r);
  EXPECT_EQ(to_hex(parse_commitment(zeros, Commitment::data)),
            "077e5fde35c50a9303a55009e3498a4ebedff39c42b710b730d8ec7ac7afa63e");

  EXPECT_TRUE(fails([&] { parse_commitment(replica, Commitment::data); }, Fault::usage, {"CID of a replica"}));
  EXPECT_TRUE(fails([&] { parse_commitment(zeros, Commitment::replica); }, Fault::usage, {"CID of unsealed data"}));
  for (const std::string& text : {std::string(), comm_r.substr(2), comm_r + "00", replica + "a",
                                  replica.substr(0, 64) + "1", replica.substr(0, 60), "bafy" + replica.substr(4)}) {
    EXPECT_TRUE(fails([&] { parse_commitment(text, Commitment::replica); }, Fault::usage, {"not a commitment"}))
        << text;
  }
}

TEST(CircuitName, IsRefusedWithTheChoices) {
  EXPECT_TRUE(fails([] { CircuitId::parse("porep-1g"); }, Fault::usage, {"porep-1g", "winning", "512m"}));
}

TEST(ProofTypes, DefaultToMainnetsAndStayWithinTheirKind) {
  EXPECT_EQ(resolve_type(Kind::porep, {}, 32 * kGiB).number, 8);
  EXPECT_EQ(resolve_type(Kind::snap, {}, 32 * kGiB).number, 3);
  EXPECT_EQ(resolve_type(Kind::window_post, {}, 64 * kGiB).number, 14);
  EXPECT_EQ(resolve_type(Kind::winning_post, {}, 64 * kGiB).number, 4);
  EXPECT_TRUE(fails([] { resolve_type(Kind::window_post, 3, 0); }, Fault::input, {"no proof type 3", "5 to 14"}));
  EXPECT_TRUE(fails([] { resolve_type(Kind::winning_post, 8, 0); }, Fault::input, {"no proof type 8", "0 to 4"}));
  EXPECT_TRUE(fails([] { resolve_type(Kind::snap, 0, 4096); }, Fault::input, {"no sectors of 4096 bytes"}));
}

TEST(Statements, NeedTheRightNumberOfSectors) {
  const auto inputs = [](Kind kind, const std::vector<SealedSector>& sectors) {
    return [=] { public_inputs({.kind = kind, .sector_size = 2 * kKiB, .sectors = sectors}); };
  };
  EXPECT_TRUE(fails(inputs(Kind::porep, {}), Fault::input, {"one sector, not 0"}));
  EXPECT_TRUE(fails(inputs(Kind::window_post, {}), Fault::input, {"at least one sector"}));
  EXPECT_TRUE(fails(inputs(Kind::winning_post, {{1}, {2}}), Fault::input, {"one sector, not 2"}));
}

TEST(ContentHash, ChangesWithEveryFieldAndEveryBoundary) {
  const Request base{.vanilla = {{1, 2}, {3}}};
  const std::function<void(Request&)> edits[] = {
      [](Request&) {},
      [](Request& r) { r.kind = Kind::snap; },
      [](Request& r) { r.proof_type = 0; },
      [](Request& r) { r.proof_type = 1; },
      [](Request& r) { r.sector_size = 1; },
      [](Request& r) { r.miner = 1; },
      [](Request& r) { r.sector = 0; },
      [](Request& r) { r.vanilla = {{1}, {2, 3}}; },
      [](Request& r) { r.vanilla = {{1, 2}, {4}}; },
      [](Request& r) { r.vanilla.emplace_back(); },
      [](Request& r) { r.randomness = {1}; },
      [](Request& r) { r.partition_index = 1; },
      [](Request& r) { r.comm_r_old = {1}; },
      [](Request& r) { r.comm_r_new = {1}; },
      [](Request& r) { r.comm_d_new = {1}; },
      [](Request& r) { r.unaggregated = true; },
      [](Request& r) { r.is_mock_up = true; },
  };
  std::set<Bytes32> hashes{base.content_hash()};
  for (const auto& edit : edits) {
    Request request = base;
    edit(request);
    hashes.insert(request.content_hash());
  }
  EXPECT_EQ(hashes.size(), std::size(edits));
}

TEST(Requests, HaveALimitOfSize) {
  Request request;
  request.vanilla.emplace_back(kMaxVanillaBytes + 1);
  EXPECT_TRUE(refused(request, {"the limit is 1 GiB"}));
}

class Synthetic : public testing::TestWithParam<CircuitId> {};

// A witness fails unless every path, label and commitment holds.
TEST_P(Synthetic, DecodesAndHasAWitness) {
  const CircuitId id = GetParam();
  const Request request = synthetic_request(id, {.seed = 5, .sectors = std::min<size_t>(id.max_sectors(), 2)}, pool());
  const auto task = decode(request, pool());
  ASSERT_EQ(task->circuit_id(), id);
  ASSERT_EQ(task->partitions(), id.partitions());
  if (id.max_sectors() > 2) {  // Padded, their witness takes 4 GB. WinningPoSt's has the same paths.
    for (const Bytes& proof : request.vanilla) {
      EXPECT_EQ(post::first_violation(post::Shape(id), post::read_sector_proof(proof, id)), "");
    }
    return;
  }
  r1cs::Witness witness(circuit(id)->wide());
  EXPECT_NO_THROW(task->witness(id.partitions() - 1, witness, pool()));
}

INSTANTIATE_TEST_SUITE_P(, Synthetic, testing::ValuesIn(CircuitId::all()),
                         [](const auto& each) { return identifier(each.param.name()); });

// At 2 KiB challenged nodes are often each other's parents, and the same leaf is often opened twice.
TEST(SyntheticSectors, FollowFromTheSeedAloneAndAreValidForAnySeed) {
  ThreadPool one(1);
  for (const Kind kind : kKinds) {
    std::set<std::vector<std::string>> witnesses;
    for (uint64_t seed = 0; seed < 16; ++seed) {
      const Request request = synthetic_request({kind, 2 * kKiB}, {.seed = seed}, pool());
      EXPECT_EQ(request.content_hash(), synthetic_request({kind, 2 * kKiB}, {.seed = seed}, one).content_hash());
      witnesses.insert(solve(request));
    }
    EXPECT_EQ(witnesses.size(), 16);
  }
}

TEST(SyntheticSectors, ComeInPorepV1ButNotInTypesThatOnlySealingCanMake) {
  const auto make = [](uint64_t type) {
    return synthetic_request({Kind::porep, 2 * kKiB}, {.proof_type = type}, pool());
  };
  EXPECT_EQ(decode(make(0), pool())->statement().proof_type, 0);
  EXPECT_TRUE(fails([&] { make(10); }, Fault::usage, {"only sealing"}));
}

}  // namespace
}  // namespace filprove::filecoin
