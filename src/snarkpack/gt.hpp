// The pairing's target group, and the inner products that land in it.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "math/curve.hpp"

namespace filprove::snarkpack {

// An element c0 + c1·ω of Fp12 = Fp6[ω], of the groups' order. It starts as one. In bytes, an Fp6 is six little-endian
// Fp in the order of blst_fp6.
struct Gt {
  static constexpr size_t kCompressedBytes = 6 * Group1::kFieldBytes;

  // Empty unless the bytes are the one encoding of an element of the group.
  static std::optional<Gt> decompress(std::span<const uint8_t, kCompressedBytes> bytes);

  // (1 + c0) / c1. The identity has no such form, and is a Fault::input.
  std::array<uint8_t, kCompressedBytes> compress() const;

  // c0 and c1.
  std::array<uint8_t, 2 * kCompressedBytes> encode() const;

  Gt operator*(const Gt& other) const;
  Gt pow_vartime(const Fr& exponent) const;
  bool operator==(const Gt& other) const { return blst_fp12_is_equal(&raw, &other.raw); }

  blst_fp12 raw = *blst_fp12_one();
};

Gt pairing(const G1Affine& p, const G2Affine& q);

// ⟨X, Y⟩ = Π e(X_i, Y_i), for two vectors of one length. Any point may be infinity.
struct InnerProduct {
  std::span<const G1Affine> x;
  std::span<const G2Affine> y;
};

// Sets each `result` to the product of its factors, at one Miller loop a pair and one final exponentiation. All are
// spread over the pool together.
struct Product {
  Gt& result;
  std::vector<InnerProduct> factors;
};
void evaluate(const std::vector<Product>& products, ThreadPool& pool);

}  // namespace filprove::snarkpack
