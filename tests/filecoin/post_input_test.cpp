#include "filecoin/post/post.hpp"
#include "filecoin/sparse_tree.hpp"
#include "gadgets/poseidon.hpp"
#include "solve.hpp"

namespace filprove::filecoin {
namespace {

constexpr CircuitId kWindow2k{Kind::window_post, 2 * kKiB}, kWindow32g{Kind::window_post, 32 * kGiB};

void edit_sector(Request& request, size_t i, const std::function<void(post::SectorProof&)>& edit) {
  const CircuitId id = stated_type(request).circuit;
  post::SectorProof sector = post::read_sector_proof(request.vanilla[i], id);
  edit(sector);
  request.vanilla[i] = post::write_sector_proof(sector, post::Shape(id));
}

void damage_path(post::SectorProof& sector) { sector.openings.back().path[3] += Fr::one(); }

// Sectors 100, 101, ... of 32 GiB. All their leaves are equal, so that any number of them take no hashing to make.
Request uniform_sectors(size_t count, uint64_t proof_type) {
  const post::Shape shape(kWindow32g);
  std::vector levels{Fr(7)};
  while (levels.size() <= shape.tree.levels()) levels.push_back(shape.tree.parent(std::vector(8, levels.back())));
  const SparseTree tree(shape.tree, 0, {}, [&](unsigned level, uint64_t) { return levels[level]; }, pool());

  post::SectorProof sector{.comm_r = gadgets::poseidon(std::array{Fr{}, tree.root()}),
                           .comm_r_last = tree.root(),
                           .openings = std::vector(10, tree.open(0))};
  Request request{.kind = Kind::window_post, .proof_type = proof_type, .miner = 1000, .randomness = Bytes(32)};
  for (size_t i = 0; i < count; ++i) {
    sector.number = 100 + i;
    const std::vector<uint64_t> leaves = post::challenges({proof_type, kWindow32g}, {}, sector.number, i);
    for (size_t j = 0; j < leaves.size(); ++j) sector.openings[j].index = leaves[j];
    request.vanilla.push_back(post::write_sector_proof(sector, shape));
  }
  return request;
}

const Request& full_partition() {
  static const Request request = uniform_sectors(2349, 13);
  return request;
}

std::vector<Fr> inputs_of(const Request& request) {
  const auto task = decode(request, pool());
  return {task->public_inputs(0).begin(), task->public_inputs(0).end()};
}

TEST(WindowPost, PadsWithTheLastSectorWhicheverAreSkipped) {
  constexpr size_t kAll = 2349, kEach = 11;
  const Request& full = full_partition();
  const std::vector<Fr> all = inputs_of(full);
  ASSERT_EQ(all.size(), kAll * kEach);

  // Skips `skipped` sectors from `first` on.
  for (const auto& [first, skipped] : {std::pair{0UL, 1UL}, {1000, 1}, {kAll - 1, 1}, {0, kAll - 1}, {1, kAll - 2}}) {
    Request request = full;
    request.vanilla.erase(request.vanilla.begin() + first, request.vanilla.begin() + first + skipped);
    std::vector<Fr> expected = all;
    expected.erase(expected.begin() + first * kEach, expected.begin() + (first + skipped) * kEach);
    while (expected.size() < all.size()) expected.push_back(expected[expected.size() - kEach]);
    EXPECT_TRUE(inputs_of(request) == expected) << first << ", " << skipped;
  }
}

// The only test that holds a witness of 4 GB.
TEST(WindowPost, HasAWitnessForAllSectorsButOneInTheMiddle) {
  Request request = full_partition();
  request.vanilla.erase(request.vanilla.begin() + 1000);
  r1cs::Witness witness(circuit(kWindow32g)->wide());
  decode(request, pool())->witness(0, witness, pool());

  const r1cs::Section& section = circuit(kWindow32g)->sections()[0];
  for (uint32_t i = 0; i < section.block->aux; ++i) {
    const r1cs::Column column(r1cs::Column::kAux, i);
    ASSERT_EQ(witness[section.variable(2348, column)], witness[section.variable(2347, column)]);
  }
}

TEST(WindowPost, RefusesNoSectorOneTooManyAndOneTwice) {
  EXPECT_TRUE(refused(uniform_sectors(0, 13), {"empty"}));
  Request too_many = full_partition();
  too_many.vanilla.push_back(too_many.vanilla[0]);
  EXPECT_TRUE(refused(too_many, {"2350", "at most 2349"}));
  for (const uint64_t type : {8, 13}) {
    Request request = uniform_sectors(2, type);
    request.vanilla.push_back(request.vanilla[0]);
    EXPECT_TRUE(refused(request, {"sector 100 is listed twice"})) << type;
  }
}

TEST(WindowPost, TakesSectorsInAnyOrder) {
  Request request = test::case_request("wpost-2k-v1");
  const std::vector<std::string> expected = solve(request);
  std::ranges::reverse(request.vanilla);
  EXPECT_EQ(solve(request), expected);
}

TEST(WindowPost, NamesEverySectorWithADamagedPathAndNoOther) {
  Request request = test::case_request("wpost-2k-v1_2");
  edit_sector(request, 1, damage_path);
  EXPECT_TRUE(refused(request, {"sector 9439: its vanilla proof has a Merkle path that does not lead"}));
  edit_sector(request, 0, damage_path);
  EXPECT_TRUE(refused(request, {"sectors 8503, 9439:"}));
}

TEST(WindowPost, NamesEveryBadSectorInOneMessageWhateverIsWrongWithEach) {
  Request request = uniform_sectors(12, 13);
  edit_sector(request, 1, damage_path);
  edit_sector(request, 11, damage_path);
  request.vanilla[3].resize(1000);
  edit_sector(request, 5, [](post::SectorProof& sector) { sector.comm_c += Fr::one(); });
  edit_sector(request, 6, [](post::SectorProof& sector) { sector.openings[4].index ^= 1; });
  std::fill_n(request.vanilla[8].begin() + 100, 64, 0xff);
  EXPECT_TRUE(
      refused(request, {"sectors 101, 111: each one's vanilla proof has a Merkle path that does not lead",
                        "sector 103: its vanilla proof is cut short", "sector 105: its vanilla proof has a comm_r",
                        "sector 106: its vanilla proof has a Merkle path to a leaf that was not challenged",
                        "sector 108: its vanilla proof holds a hash that is not a field element"}));
}

TEST(WindowPost, NamesByItsPlaceAProofThatNamesNoSectorAndBlamesNoOtherForIt) {
  for (const uint64_t type : {8, 13}) {
    Request request = uniform_sectors(7, type);
    edit_sector(request, 5, damage_path);
    request.vanilla[0].clear();
    std::ranges::fill(request.vanilla[1], 0);
    const std::string hex = to_hex(request.vanilla[2]);
    request.vanilla[2].assign(hex.begin(), hex.end());
    request.vanilla[3] = test::case_request("snap-2k").vanilla[0];
    EXPECT_TRUE(refused(request, {"sector 105: its vanilla proof has a Merkle path that does not lead to comm_r_last; "
                                  "vanilla proof 1 of 7 is cut short: it has 0 bytes; "
                                  "each of vanilla proofs 2, 3, 4 of 7 is not a PoSt's vanilla proof"}));
    EXPECT_FALSE(refused(request, {"randomness"})) << type;
  }
}

TEST(WindowPost, TakesAnySectorNumber) {
  for (const uint64_t number : {uint64_t{0}, uint64_t{INT64_MAX}}) {
    Request request = uniform_sectors(1, 13);
    edit_sector(request, 0, [&](post::SectorProof& sector) {
      const std::vector<uint64_t> leaves = post::challenges({13, kWindow32g}, {}, sector.number = number, 0);
      for (size_t i = 0; i < leaves.size(); ++i) sector.openings[i].index = leaves[i];
    });
    EXPECT_EQ(decode(request, pool())->statement().sectors[0].number, number);
  }
}

TEST(WindowPost, SaysWhenProofsAreForTheOtherVersion) {
  for (const auto& [made, sent] : {std::pair{8, 13}, {13, 8}}) {
    Request request = uniform_sectors(3, made);
    request.proof_type = sent;
    EXPECT_TRUE(refused(request, {fmt::format("made for proof type {}, not {}", made, sent)}));
  }
}

TEST(WindowPost, V1DependsOnThePositionAndV1_2DoesNot) {
  for (const uint64_t type : {5, 10}) {
    Request moved = synthetic_request(kWindow2k, {.proof_type = type, .partition_index = 3}, pool());
    Request skipping = moved;
    EXPECT_EQ(solve(moved).size(), 1);
    moved.partition_index = 0;
    skipping.vanilla.erase(skipping.vanilla.begin());
    for (const Request& request : {moved, skipping}) {
      if (type == 5) {
        EXPECT_TRUE(refused(request, {"another position", "another partition"}));
      } else {
        EXPECT_EQ(solve(request).size(), 1);
      }
    }
  }
}

TEST(WindowPost, PartitionsProvedApartHaveTheInputsOfOneStatement) {
  for (const uint64_t type : {5, 10}) {
    const Request first = synthetic_request(kWindow2k, {.proof_type = type}, pool());
    const Request second =
        synthetic_request(kWindow2k, {.proof_type = type, .sectors = 1, .partition_index = 1}, pool());
    Statement whole = decode(first, pool())->statement();
    whole.sectors.insert(whole.sectors.begin(), decode(second, pool())->statement().sectors[0]);
    EXPECT_EQ(public_inputs(whole).partitions, (std::vector{inputs_of(first), inputs_of(second)}));
  }
}

TEST(WinningPost, TakesOneSectorAndNamesItIfDamaged) {
  Request request = test::case_request("winning-2k");
  edit_sector(request, 0, damage_path);
  EXPECT_TRUE(refused(request, {"sector 8503:", "Merkle path"}));
  request.vanilla.push_back(request.vanilla[0]);
  EXPECT_TRUE(refused(request, {"too many", "at most 1"}));
  request.vanilla.clear();
  EXPECT_TRUE(refused(request, {"empty"}));
}

class EitherPost : public testing::TestWithParam<std::string> {
 protected:
  Request request = test::case_request(GetParam());
};

TEST_P(EitherPost, SaysWhenProofsAreForOtherRandomness) {
  request.randomness[0] ^= 1;
  EXPECT_TRUE(refused(request, {"8503", "other randomness"}));
  request.randomness.pop_back();
  EXPECT_TRUE(refused(request, {"randomness must be 32 raw bytes, but has 31"}));
}

TEST_P(EitherPost, IgnoresTheTopTwoBitsOfTheRandomness) {
  const std::vector<std::string> expected = solve(request);
  request.randomness.back() |= 0xc0;
  EXPECT_EQ(solve(request), expected);
}

TEST_P(EitherPost, SaysWhenProofsAreForAnotherSizeOrKind) {
  request.sector_size = 32 * kGiB;
  EXPECT_TRUE(refused(request, {"is for 2 KiB sectors", "given as 32 GiB"}));
  request.proof_type.reset();
  EXPECT_TRUE(refused(request, {"PoSt of 2 KiB sectors, not a", "of 32 GiB sectors"}));

  const std::string_view made_for = names(request.kind).title;
  request.sector_size = 2 * kKiB;
  request.vanilla.resize(1);
  request.kind = request.kind == Kind::window_post ? Kind::winning_post : Kind::window_post;
  EXPECT_TRUE(refused(request, {fmt::format("made for a {}", made_for)}));
}

TEST_P(EitherPost, BelievesNoLengthField) {
  for (const size_t offset : {40, 48, 124, 132}) {  // of sectors, paths, levels and siblings
    Request damaged = request;
    std::fill_n(damaged.vanilla[0].begin() + offset, 8, 0xff);
    EXPECT_TRUE(refused(damaged, {"sector 8503", "lists 18446744073709551615"})) << offset;
  }
}

TEST_P(EitherPost, IsRefusedIfCutOrTooLong) {
  const Bytes whole = request.vanilla[0];
  for (size_t size = 0; size < whole.size(); size += 1 + size / 4) {
    request.vanilla[0].assign(whole.begin(), whole.begin() + size);
    ASSERT_TRUE(refused(request, {"cut short"})) << size;
  }
  request.vanilla[0] = whole;
  request.vanilla[0].push_back('\n');
  EXPECT_TRUE(refused(request, {"after its end"}));
}

TEST_P(EitherPost, IsWrittenBackAsTheRustLibraryWroteIt) {
  const Bytes original = request.vanilla[0];
  edit_sector(request, 0, [](post::SectorProof&) {});
  EXPECT_EQ(request.vanilla[0], original);
}

INSTANTIATE_TEST_SUITE_P(, EitherPost, testing::Values("wpost-2k-v1", "wpost-2k-v1_2", "winning-2k"),
                         [](const auto& each) { return identifier(each.param); });

}  // namespace
}  // namespace filprove::filecoin
