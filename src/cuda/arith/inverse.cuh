// Inversion in Fp by Bernstein and Yang's division steps, in their variant with δ = 1/2. It is not constant in time.
//
// From (f, g) = (p, x), a step halves g, after making it even with f; and first swaps the two if δ says that f is the
// larger. After at most 879 steps g is zero and f is ±1. Thirty steps depend only on the lowest 30 bits, so they are
// taken on one word, and their matrix is then applied to the whole numbers. The same matrices, modulo p, take
// (d, e) = (0, 1) along, so that f = d·x and g = e·x throughout.
//
// It takes about as long as 50 multiplications, where x^(p − 2) takes 600. The inverse of zero is zero.
#pragma once

#include "cuda/arith/field.cuh"

namespace filprove::cuda {
namespace division {

inline constexpr int kBits = 30, kLimbs = 13;
inline constexpr int32_t kMask = (1 << kBits) - 1;

// An integer in limbs of 30 bits. The highest has the sign.
struct Signed {
  int32_t limb[kLimbs];

  static constexpr Signed from(const Words<12>& words) {
    Signed value{};
    for (int i = 0; i < kLimbs; ++i) {
      const int word = kBits * i / 32;
      const uint64_t pair = uint64_t{word < 11 ? words[word + 1] : 0} << 32 | words[word];
      value.limb[i] = int32_t(pair >> (kBits * i % 32)) & kMask;
    }
    return value;
  }

  // Modulo 2^384.
  DEVICE Words<12> words() const {
    Words<12> result;
#pragma unroll
    for (int i = 0; i < 12; ++i) {
      const int at = 32 * i / kBits, shift = 32 * i % kBits;
      result[i] = uint32_t(limb[at]) >> shift | uint32_t(limb[at + 1]) << (kBits - shift);
    }
    return result;
  }

  DEVICE bool is_negative() const { return limb[kLimbs - 1] < 0; }
};

// One of f and g after 30 steps, times 2^30, is of_f·f + of_g·g.
struct Row {
  int32_t of_f, of_g;
};

struct Matrix {
  Row f, g;
};

DEVICE Matrix thirty_steps(int32_t& twice_delta, uint32_t f, uint32_t g) {
  Matrix m{{1, 0}, {0, 1}};
#pragma unroll 6
  for (int step = 0; step < kBits; ++step) {
    const bool odd = (g & 1) != 0, swap = odd && twice_delta > 0;
    const int32_t times_f = swap ? -1 : int32_t{odd};
    const uint32_t even = g + times_f * f;
    const Row even_row{m.g.of_f + times_f * m.f.of_f, m.g.of_g + times_f * m.f.of_g};
    if (swap) f = g, m.f = m.g, twice_delta = -twice_delta;
    g = even >> 1;
    m = {{2 * m.f.of_f, 2 * m.f.of_g}, even_row};
    twice_delta += 2;
  }
  return m;
}

// (row·(f, g) + times_p·p) / 2^30, which must be exact.
DEVICE Signed apply(Row row, const Signed& f, const Signed& g, int32_t times_p = 0) {
  constexpr Signed kP = Signed::from(FpModulus::value());
  Signed result;
  int64_t sum = 0;
#pragma unroll
  for (int i = 0; i < kLimbs; ++i) {
    sum += int64_t{row.of_f} * f.limb[i] + int64_t{row.of_g} * g.limb[i] + int64_t{times_p} * kP.limb[i];
    if (i > 0) result.limb[i - 1] = int32_t(sum) & kMask;
    sum >>= kBits;
  }
  result.limb[kLimbs - 1] = int32_t(sum);
  return result;
}

// The same modulo p, for numbers between −2p and p. Adding p to the negative ones keeps the result there.
DEVICE Signed apply_modulo(Row row, const Signed& d, const Signed& e) {
  constexpr uint32_t kInverse = 0 - constant::negative_inverse(FpModulus::value()[0]);
  const int32_t lift = (d.is_negative() ? row.of_f : 0) + (e.is_negative() ? row.of_g : 0);
  const uint32_t lowest = uint32_t(row.of_f) * d.limb[0] + uint32_t(row.of_g) * e.limb[0];
  return apply(row, d, e, lift - int32_t((lowest * kInverse + lift) & kMask));
}

}  // namespace division

OUTLINED Fp inverse(Fp x) {
  using namespace division;
  constexpr Signed kP = Signed::from(FpModulus::value());
  Signed f = kP, g = Signed::from(x.canonical()), d{}, e{{1}};
#pragma unroll 1
  for (int32_t twice_delta = 1; !equal(g.words(), {});) {
    const Matrix m = thirty_steps(twice_delta, f.limb[0], g.limb[0]);
    const Signed next_f = apply(m.f, f, g), next_d = apply_modulo(m.f, d, e);
    g = apply(m.g, f, g), e = apply_modulo(m.g, d, e);
    f = next_f, d = next_d;
  }

  // ±d is the inverse of x·R. A product takes d + 2p, although that may be as large as 3p.
  constexpr Words<12> kRCubed = constant::power_of_two(3 * 384, FpModulus::value());
  Words<12> positive = d.words();
  add_to(positive, Fp::bound());
  const Fp result = Fp{positive} * Fp{kRCubed};
  return f.is_negative() ? -result : result;
}

}  // namespace filprove::cuda
