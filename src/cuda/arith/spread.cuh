// Elements of Fr, spread over the four lanes of a quad, for products on the int8 tensor cores.
//
// Lane t holds a limb of 96 bits, and the element is Σ limb_t·2^(64t) modulo r. The limbs overlap, so sums and
// differences pass no carry between lanes and are never reduced. For a fixed w, the product v·w is linear in v's 48
// bytes: byte i of limb t contributes its multiple of C = 2^(64t + 8i)·w mod r. So the products of a warp's 16 elements
// with one w are a 16×48 by 48×32 product of byte matrices. Its columns are ordered so that lane t gets the sums for
// the bytes 8t to 8t + 7, which make its next limb. Nothing moves between lanes, and the multiplier is not used.
//
// Limbs are signed. A factor's highest byte is only its sign, 0 or 255, so that byte's C is divided by −255.
//
//   a factor's limbs      within ±2^88
//   a product's limbs     from 0 to 48·255²·(2^64 − 1)/255 < 2^78, whatever v's were
//   limbs given to join   from 0 to 2^90
#pragma once

#include "cuda/arith/field.cuh"

namespace filprove::cuda {

using Limb = Words<3>;

// A lane's share of 16 elements: its limb of those numbered lane/4 and lane/4 + 8.
struct Spread {
  Limb limb[2];
};

// A lane's share of the matrix.
struct MatrixShare {
  Words<4> part[3];

  // The word that takes word k of the limbs to their bytes 2n and 2n + 1. Those of one instruction are neighbours.
  static constexpr int place(int k, int n) { return k < 2 ? 2 * n + k : 8 + n; }
  DEVICE uint32_t at(int k, int n) const { return part[place(k, n) / 4][place(k, n) % 4]; }

  static DEVICE MatrixShare of(const Fr32& w, const Fr32& over_minus_255, uint32_t lane) {
    const int column = int(lane / 4), t = int(lane % 4);
    Fr32 c{w.integer()};
    for (int bit = 0; bit < 64 * t; ++bit) c = c + c;
    MatrixShare share{};
    for (int i = 0; i < 12; ++i) {
      if (i == 11) c = c * over_minus_255;
      for (int n = 0; n < 4; ++n) {
        const int byte = column / 2 * 8 + 2 * n + column % 2, to = place(i / 4, n);
        share.part[to / 4][to % 4] |= (c.words[byte / 4] >> (byte % 4 * 8) & 255) << (i % 4 * 8);
      }
      for (int bit = 0; bit < 8; ++bit) c = c + c;
    }
    return share;
  }
};

// Two neighbouring columns' sums, for each of the lane's two elements.
DEVICE Words<4> column_sums(const Spread& v, uint32_t b0, uint32_t b1, uint32_t b2) {
  Words<4> d{};
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {0, 0, 0, 0};"
      : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
      : "r"(v.limb[0][0]), "r"(v.limb[1][0]), "r"(v.limb[0][1]), "r"(v.limb[1][1]), "r"(b0), "r"(b1));
  asm("mma.sync.aligned.m16n8k16.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
      : "r"(v.limb[0][2]), "r"(v.limb[1][2]), "r"(b2));
#elif defined(FILPROVE_EMULATED)
  emulate_mma(d.word, v.limb[0].word, v.limb[1].word, {b0, b1, b2});
#else
  __trap();
#endif
  return d;
}

DEVICE Spread operator*(const Spread& v, const MatrixShare& w) {
#ifdef FILPROVE_CHECKED
  if (((v.limb[0][2] + (1U << 24)) | (v.limb[1][2] + (1U << 24))) >> 25 != 0) __trap();
#endif
  Words<4> sums[2];  // at steps of 16 bits
#pragma unroll
  for (int n = 0; n < 4; ++n) {
    const Words<4> d = column_sums(v, w.at(0, n), w.at(1, n), w.at(2, n));
    sums[0][n] = d[0] + (d[1] << 8);
    sums[1][n] = d[2] + (d[3] << 8);
  }
  Spread product;
#pragma unroll
  for (int e = 0; e < 2; ++e) {
    const Words<4>& s = sums[e];
    product.limb[e] = {{s[0], s[2], 0}};
    add_to(product.limb[e], Limb{{s[1] << 16, __funnelshift_l(s[1], s[3], 16), s[3] >> 16}});
  }
  return product;
}

DEVICE Spread operator+(Spread a, const Spread& b) {
  add_to(a.limb[0], b.limb[0]), add_to(a.limb[1], b.limb[1]);
  return a;
}

DEVICE Spread operator-(Spread a, const Spread& b) {
  subtract_from(a.limb[0], b.limb[0]), subtract_from(a.limb[1], b.limb[1]);
  return a;
}

// Zero, with limbs between 2^84 and 2^85. Adding it keeps differences from being negative.
DEVICE Spread spread_zero(uint32_t t) {
  constexpr Words<8> kRest = [] {
    Words<8> rest{};
    for (int limb = 0; limb < 4; ++limb) {
      rest = constant::subtract(rest, constant::power_of_two(84 + 64 * limb, FrModulus::value()), FrModulus::value());
    }
    return rest;
  }();
  Limb limb{{0, 0, 1U << 20}};
#pragma unroll
  for (uint32_t i = 0; i < 4; ++i) {
    if (i == t) limb[0] = kRest[2 * int(i)], limb[1] = kRest[2 * int(i) + 1];
  }
  return {{limb, limb}};
}

DEVICE Fr32 join(const Limb (&limbs)[4]) {
#ifdef FILPROVE_CHECKED
  if ((limbs[0][2] | limbs[1][2] | limbs[2][2] | limbs[3][2]) >> 26 != 0) __trap();
#endif
  Words<9> sum{}, tops{};
#pragma unroll
  for (int t = 0; t < 4; ++t) sum[2 * t] = limbs[t][0], sum[2 * t + 1] = limbs[t][1], tops[2 * t + 2] = limbs[t][2];
  add_to(sum, slice<7>(tops, 2), 2);
  return reduce_short(sum);
}

}  // namespace filprove::cuda
