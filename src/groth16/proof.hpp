// A Groth16 proof, and the 192 bytes that stand for it on the chain.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "math/curve.hpp"

namespace filprove::groth16 {

inline constexpr size_t kProofBytes = 192;
using ProofBytes = std::array<uint8_t, kProofBytes>;
using ProofView = std::span<const uint8_t, kProofBytes>;

struct Proof {
  G1Affine a;
  G2Affine b;
  G1Affine c;

  // A, B and C, compressed.
  ProofBytes encode() const;

  // Empty unless each is a point of the prime-order subgroup other than infinity.
  static std::optional<Proof> decode(ProofView bytes);
};

}  // namespace filprove::groth16
