#include "groth16/verifier.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "support/paths.hpp"
#include "toy.hpp"

namespace filprove::groth16 {
namespace {

namespace fs = std::filesystem;

class Verifier : public testing::Test {
 protected:
  // The proof with one of its points, at byte 0, 48 or 144, replaced.
  Verdict verify_with(size_t offset, ByteView point) const {
    ProofBytes changed = proof_;
    std::ranges::copy(point, changed.begin() + offset);
    return verify(toy_.vk, inputs_, changed);
  }

  test::RandomCircuit random_;
  Toy toy_{random_.circuit()};
  std::vector<Fr> inputs_ = test::public_inputs(*toy_.circuit, random_.witness());
  ProofBytes proof_ = toy_.prove(random_.witness());
};

TEST_F(Verifier, RejectsAChangeToAnyByteOrInput) {
  ASSERT_EQ(verify(toy_.vk, inputs_, proof_), Verdict::valid);
  for (size_t i = 0; i < kProofBytes; ++i) {
    EXPECT_NE(verify_with(i, std::array{uint8_t(proof_[i] ^ 1 << (i + 5) % 8)}), Verdict::valid) << i;
  }
  for (Fr& input : inputs_) {
    input += Fr::one();
    EXPECT_EQ(verify(toy_.vk, inputs_, proof_), Verdict::invalid);
    input -= Fr::one();
  }
  inputs_.pop_back();
  EXPECT_TRUE(test::fails([&] { (void)verify(toy_.vk, inputs_, proof_); }, Fault::key, {"5 public inputs, not 4"}));
}

// The key gains the points G, 2·G and so on, and its first makes up for their terms.
TEST_F(Verifier, APoolCountsEachOfManyInputsOnce) {
  VerifyingKey key = toy_.vk;
  G1 point;
  Fr total{};
  for (uint64_t j = 1; j <= 4500; ++j) {
    key.ic.push_back((point += G1::generator()).affine());
    inputs_.push_back(j % 11 == 0 ? -Fr(j) : Fr(j * j));
    total += Fr(j) * inputs_.back();
  }
  key.ic[0] = (G1(key.ic[0]) - G1::generator() * total).affine();
  EXPECT_EQ(verify(key, inputs_, proof_, &toy_.pool), Verdict::valid);
  inputs_.back() += Fr::one();
  EXPECT_EQ(verify(key, inputs_, proof_, &toy_.pool), Verdict::invalid);
}

TEST_F(Verifier, RejectsInfinity) {
  EXPECT_EQ(verify_with(0, G1Affine{}.compress()), Verdict::malformed);
  EXPECT_EQ(verify_with(48, G2Affine{}.compress()), Verdict::malformed);
  EXPECT_EQ(verify_with(144, G1Affine{}.compress()), Verdict::malformed);
}

TEST_F(Verifier, RejectsAPartOfOrderThreeThatThePairingCannotSee) {
  G1Affine small{};
  blst_fp_from_uint64(&small.raw.y, std::array<uint64_t, 6>{2}.data());  // (0, 2)
  ASSERT_EQ((G1(small).twice() += small), G1());

  const Proof proof = Proof::decode(proof_).value();
  const G1Affine a = (G1(proof.a) += small).affine(), c = (G1(proof.c) += small).affine();
  ASSERT_TRUE(pairing_product_is_one(std::array{std::pair{a, proof.b}, std::pair{(-G1(proof.a)).affine(), proof.b}}));
  EXPECT_EQ(verify_with(0, a.compress()), Verdict::malformed);
  EXPECT_EQ(verify_with(144, c.compress()), Verdict::malformed);
}

TEST_F(Verifier, RejectsEveryBadEncoding) {
  const fs::path folder = test::external_path("points/compressed-cases");
  SKIP_WITHOUT(folder);
  size_t tried = 0;
  for (const auto& file : fs::directory_iterator(folder)) {
    const std::string name = file.path().filename(), text = test::slurp(file);
    if (name.find("_bytes") != std::string::npos) continue;  // A proof has no room for another length.
    const size_t begin = text.find_first_not_of(" '", text.find(':', text.find('{')) + 1);
    const size_t end = text.find_first_of("'}", begin);
    const Bytes point = from_hex(text.substr(begin, end - begin)).value();
    const bool finite_point = name.find("succeeds_correct_point") != std::string::npos;
    for (const size_t offset : name.starts_with("G1") ? std::vector<size_t>{0, 144} : std::vector<size_t>{48}) {
      EXPECT_EQ(verify_with(offset, point), finite_point ? Verdict::invalid : Verdict::malformed) << name;
    }
    ++tried;
  }
  EXPECT_EQ(tried, 30U);
}

// Whatever the inputs, the trapdoor makes a proof that fits them: with B = δ, C = A − (α·β + γ·Σ x_j·ic_j)/δ.
TEST(VerifierInputs, MayBeOfAnyNumberAndLength) {
  const G1 g1 = G1::generator();
  const G2Affine g2 = G2::generator().affine();
  VerifyingKey key{g1.affine(), g1.affine(), g2, g2, g1.affine(), g2, {g1.affine()}};  // The trapdoor is all ones.
  std::vector<Fr> inputs;
  Fr a = Fr(3);  // α·β + ic_0 + C
  for (uint64_t j = 0; j < 130; ++j) {
    EXPECT_EQ(verify(key, inputs, Proof{(g1 * a).affine(), g2, g1.affine()}.encode()), Verdict::valid) << j;
    inputs.push_back(Fr(2).pow_vartime(j % 2 == 0 ? j / 2 : 256 - j * 3 / 2) - Fr::one());
    key.ic.push_back((g1 * Fr(1 + j % 7)).affine());
    a += inputs.back() * Fr(1 + j % 7);
  }
}

TEST(GeneratorMultiples, EqualThePublishedOnes) {
  SKIP_WITHOUT(test::external_path("points"));
  ThreadPool pool(2);
  std::vector<Fr> scalars;
  while (scalars.size() < 1000) scalars.emplace_back(scalars.size());
  for (const auto& [list, group] : {std::pair{List::h, "points/g1"}, {List::b_g2, "points/g2"}}) {
    Bytes encoded(scalars.size() * point_bytes(list));
    cpu::make_backend(pool)->multiply_generator(list, scalars, encoded);
    EXPECT_TRUE(as_text(encoded) ==
                test::slurp(test::external_path(group + std::string("_uncompressed_valid_test_vectors.dat"))));
  }
}

// Real proofs of 32 GiB sectors, under the keys of the ceremony before today's.
void expect_official(const std::string& proofs_name, const std::string& key_suffix, size_t count) {
  const fs::path folder = test::external_path("official-v27");
  SKIP_WITHOUT(folder);
  fs::path key_path;
  for (const auto& file : fs::directory_iterator(folder)) {
    if (file.path().string().ends_with(key_suffix)) key_path = file;
  }
  const VerifyingKey key = VerifyingKey::read(key_path);
  const std::string list = test::slurp(folder / "parameters.json"), field = R"("digest": ")";
  EXPECT_EQ(key.digest(), list.substr(list.find(field, list.find(key_path.filename())) + field.size(), 32));

  const Bytes proofs = read_file(folder / (proofs_name + ".proof"), count * kProofBytes);
  const std::string values = test::slurp(folder / (proofs_name + ".inputs-be32"));
  ASSERT_EQ(proofs.size(), count * kProofBytes);
  ASSERT_EQ(values.size(), count * (key.ic.size() - 1) * 32);
  ByteView rest = as_bytes(values);
  for (size_t k = 0; k < count; ++k) {
    std::vector<Fr> inputs(key.ic.size() - 1);
    for (Fr& input : inputs) input = Fr::from_be_bytes(std::exchange(rest, rest.subspan(32)).first<32>()).value();
    const ProofView proof = ByteView(proofs).subspan(k * kProofBytes).first<kProofBytes>();
    EXPECT_EQ(verify(key, inputs, proof), Verdict::valid) << k;
    inputs.back() += Fr::one();
    EXPECT_EQ(verify(key, inputs, proof), Verdict::invalid) << k;
  }
}

TEST(OfficialV27, PoRep) { expect_official("seal32_x10", "bfef7820.vk", 10); }
TEST(OfficialV27, WindowPoSt) { expect_official("window", "55733edc.vk", 1); }
TEST(OfficialV27, WinningPoSt) { expect_official("winning32", "b1b88d7e.vk", 1); }

}  // namespace
}  // namespace filprove::groth16
