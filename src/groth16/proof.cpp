#include "groth16/proof.hpp"

#include <algorithm>

namespace filprove::groth16 {
namespace {

constexpr size_t kG1 = G1Affine::kCompressedBytes;
constexpr size_t kG2 = G2Affine::kCompressedBytes;
static_assert(kProofBytes == kG1 + kG2 + kG1);

}  // namespace

ProofBytes Proof::encode() const {
  ProofBytes bytes;
  std::ranges::copy(a.compress(), bytes.begin());
  std::ranges::copy(b.compress(), bytes.begin() + kG1);
  std::ranges::copy(c.compress(), bytes.begin() + kG1 + kG2);
  return bytes;
}

std::optional<Proof> Proof::decode(ProofView bytes) {
  const auto a = G1Affine::decompress(bytes.first<kG1>());
  const auto b = G2Affine::decompress(bytes.subspan<kG1, kG2>());
  const auto c = G1Affine::decompress(bytes.last<kG1>());
  if (!a || !b || !c || a->is_infinity() || b->is_infinity() || c->is_infinity()) return std::nullopt;
  return Proof{*a, *b, *c};
}

}  // namespace filprove::groth16
