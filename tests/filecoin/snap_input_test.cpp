#include "filecoin/snap/snap.hpp"
#include "solve.hpp"

namespace filprove::filecoin {
namespace {

class SnapInput : public testing::Test {
 protected:
  Request edited(size_t partition, const std::function<void(snap::PartitionProof&)>& edit) const {
    Request changed = request;
    snap::PartitionProof proof = snap::read_partition_proof(request.vanilla[partition], stated_type(request).circuit);
    edit(proof);
    changed.vanilla[partition] = snap::write_partition_proof(proof, snap::Shape(stated_type(request).circuit));
    return changed;
  }

  Request request = test::case_request("snap-8m");
};

TEST_F(SnapInput, NeedsOnlyItsTypeOrItsSizeAndMayComeInAnyOrder) {
  const std::vector<std::string> expected = solve(request);
  std::ranges::reverse(request.vanilla);
  request.sector_size = 0;
  EXPECT_EQ(solve(request), expected);
  request.proof_type.reset();
  EXPECT_TRUE(refused(request, {"needs a sector size or a proof type"}));
  request.sector_size = 8 * kMiB;
  EXPECT_EQ(solve(request), expected);
}

TEST_F(SnapInput, NamesACommitmentThatIsACidOrIsWrong) {
  for (const auto& [name, member] : {std::pair{"comm_r_old", &Request::comm_r_old},
                                     {"comm_r_new", &Request::comm_r_new},
                                     {"comm_d_new", &Request::comm_d_new}}) {
    Request changed = request;
    (changed.*member)[0] ^= 1;
    EXPECT_TRUE(refused(changed, {fmt::format("{} is given as", name), to_hex(request.*member)}));
    (changed.*member).back() = 0xff;
    EXPECT_TRUE(refused(changed, {name, "not a field element"}));
    (changed.*member).resize(40);
    EXPECT_TRUE(refused(changed, {name, "32 raw bytes, but has 40"}));
  }
}

TEST_F(SnapInput, NeedsEachPartitionOnce) {
  request.vanilla[0] = request.vanilla[2];
  EXPECT_TRUE(refused(request, {"two vanilla proofs are for partition 2"}));
  for (const size_t count : {5, 3, 0}) {
    request.vanilla.resize(count, Bytes(request.vanilla[0]));
    EXPECT_TRUE(refused(request, {"4 in all", count == 0 ? "is empty" : fmt::format("has {}", count)}));
  }
}

TEST_F(SnapInput, SaysWhenItIsForAnotherSize) {
  request.proof_type.reset();
  for (const uint64_t size : {2 * kKiB, 32 * kGiB}) {
    request.sector_size = size;
    EXPECT_TRUE(refused(request, {"made for 8 MiB sectors, not " + format_size(size)}));
  }
}

TEST_F(SnapInput, SaysWhenItIsTextOrOfAnotherKind) {
  const std::string hex = to_hex(request.vanilla[1]);
  for (const Bytes& other : {Bytes(hex.begin(), hex.end()), test::case_request("wpost-8m").vanilla[0]}) {
    request.vanilla[1] = other;
    EXPECT_TRUE(refused(request, {"vanilla proof 2 of 4 is not a SnapDeals vanilla proof"}));
  }
}

TEST_F(SnapInput, IsRefusedIfCutOrIfALengthIsWrong) {
  request.vanilla[3].resize(20'000);
  EXPECT_TRUE(refused(request, {"vanilla proof 4 of 4 is cut short"}));
  std::fill_n(request.vanilla[1].begin() + 32, 8, 0xff);
  EXPECT_TRUE(refused(request, {"vanilla proof 2 of 4 lists 18446744073709551615 apex leaves"}));
}

TEST_F(SnapInput, NamesTheDamagedChallenge) {
  const auto damaged = [&](const std::function<void(snap::ChallengeProof&)>& edit, std::string_view cause) {
    return refused(edited(1, [&](snap::PartitionProof& proof) { edit(proof.challenges[7]); }),
                   {"partition 1, challenge 7", cause});
  };
  EXPECT_TRUE(damaged([](auto& proof) { proof.r_old.path[9] += Fr::one(); }, "path of the old replica"));
  EXPECT_TRUE(damaged([](auto& proof) { proof.r_new.path[9] += Fr::one(); }, "path of the new replica"));
  EXPECT_TRUE(damaged([](auto& proof) { proof.d_new.path[2] += Fr::one(); }, "path of the new data"));
  EXPECT_TRUE(damaged([](auto& proof) { proof.d_new.leaf += Fr::one(); }, "does not encode"));
  EXPECT_TRUE(damaged([](auto& proof) { proof.r_new.index ^= 1; }, "opens node"));
  EXPECT_TRUE(
      refused(edited(1, [](auto& proof) { proof.apex_leaves[100] += Fr::one(); }), {"partition 1:", "apex leaves"}));
}

TEST_F(SnapInput, IsWrittenBackAsTheRustLibraryWroteIt) {
  EXPECT_EQ(edited(2, [](auto&) {}).vanilla, request.vanilla);
}

}  // namespace
}  // namespace filprove::filecoin
