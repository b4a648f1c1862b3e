// SnarkPack (Gailly, Maller and Nitulescu, 2021) turns n = 2^ℓ Groth16 proofs under one key into one proof of size
// O(ℓ). This is that proof, and its bytes, which are bellperson's.
//
// The proofs form vectors A, B and C. Keys v_k in G2 and w_k in G1 commit to them, for each of the SRS's two secrets k.
// X′ is a vector's first half, and X″ its second.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "base/bytes.hpp"
#include "snarkpack/gt.hpp"

namespace filprove::snarkpack {

// The most that the Rust library verifies.
inline constexpr size_t kMaxProofs = 16384;

// n, for a number of proofs. The last is repeated to fill it.
constexpr size_t padded_count(size_t proofs) { return std::bit_ceil(std::max<size_t>(proofs, 2)); }

// One for each of the SRS's secrets.
template <class T>
using Both = std::array<T, 2>;

// The cross terms by which a round of GIPA halves the vectors.
struct Round {
  Gt z_left, z_right;        // ⟨A″, B′⟩ and ⟨A′, B″⟩
  G1Affine s_left, s_right;  // Σ s′_i·C″_i and Σ s″_i·C′_i
  Both<Gt> p_left, p_right;  // ⟨A″, v′⟩·⟨w″, B′⟩ and ⟨A′, v″⟩·⟨w′, B″⟩
  Both<Gt> q_left, q_right;  // ⟨C″, v′⟩ and ⟨C′, v″⟩
};

struct Aggregate {
  Both<Gt> p, q;  // the commitments ⟨A, v⟩·⟨w, B⟩ and ⟨C, v⟩
  Gt z;           // Π e(A_i, B_i)^(r^i)
  G1Affine s;     // Σ r^i·C_i

  std::vector<Round> rounds;  // ℓ

  // What the rounds leave of each vector.
  G1Affine a;
  G2Affine b;
  G1Affine c;
  Both<G2Affine> v;
  Both<G1Affine> w;

  // KZG openings, which show that v and w were folded from the SRS.
  Both<G2Affine> v_opening;
  Both<G1Affine> w_opening;

  size_t count() const { return size_t{1} << rounds.size(); }

  static constexpr size_t encoded_bytes(size_t proofs) { return 2260 + 2976 * std::countr_zero(padded_count(proofs)); }
  Bytes encode() const;

  // Whether the bytes have an aggregate's count in its place, which no text and no Groth16 proofs do.
  static bool is_claimed_by(ByteView bytes);

  // Takes only what encode() can write, with every element in its group. Fails with Fault::input.
  static Aggregate decode(ByteView bytes);
};

}  // namespace filprove::snarkpack
