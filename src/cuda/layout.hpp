// How scalars, points and masks lie in device memory. The host passes pointers to these; kernels compute on the
// types of arith/.
#pragma once

#include <cstdint>

namespace filprove::cuda {

// An integer, least significant word first. Its bytes are those of blst's 64-bit limbs.
template <int N>
struct alignas(N % 4 == 0 ? 16 : 4) Words {
  uint32_t word[N];

  constexpr uint32_t& operator[](int i) { return word[i]; }
  constexpr const uint32_t& operator[](int i) const { return word[i]; }
};

// An element of Fr in Montgomery form, fully reduced: the bytes of the host's Fr.
using Scalar = Words<8>;

// D, here and throughout this folder, is the degree of a group's field over Fp: 1 for G1, 2 for G2.
template <int D>
struct Coordinate {
  Words<12> part[D];  // in Montgomery form, below 2p
};

template <int D>
struct StoredAffine {
  Coordinate<D> x, y;  // all zeros for infinity
};

template <int D>
struct StoredXyzz {
  Coordinate<D> x, y, zz, zzz;  // all zeros for infinity
};

template <int D>
struct StoredJacobian {
  Coordinate<D> x, y, z;  // fully reduced: the bytes of the host's G1 or G2
};

// A Mask in device memory. `MaskView{}` has every index.
struct MaskView {
  const uint64_t* words;
  const uint32_t* ranks;
};

// An r1cs::Witness in device memory. For evaluating rows, `gap` wide values may be left out from number `gap_at` on.
struct WitnessView {
  const uint64_t* bits;
  const Scalar* wide;
  uint32_t gap_at = 0, gap = 0;
};

}  // namespace filprove::cuda
