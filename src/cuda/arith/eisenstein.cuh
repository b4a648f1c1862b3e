// The digits of groth16/windows.hpp. With ω² = −1 − ω, the integers a + b·ω form a triangular lattice, and the points
// that are nearest to zero form the hexagon V: |2a − b|, |a + b| and |2b − a| are at most one.
//
// Let λ be the ω of Fr, as an integer. Then π = λ − ω has the norm r, so a scalar k stands for any z ≡ k modulo π.
//
//   1. z = k − π·round(k/π), which lies in π·V.
//   2. f = z/m^W, which lies in V. It is kept as two binary fractions of 160 bits.
//   3. W times: multiply f by m, take the nearest integer as the digit, and keep the rest.
//
// Step 3 is exact, so the error of step 2 grows by m^W < 2^130, and the last rounding removes it. Roundings look at 29
// bits only. That may leave a rest a hair outside V, which moves no digit out of the hexagon (m + 1)·V.
#pragma once

#include "cuda/arith/field.cuh"
#include "cuda/kernels/entries.hpp"
#include "groth16/windows.hpp"

namespace filprove::cuda {
namespace constant {

// 2^287/divisor, for a divisor between 2^127 and 2^159.
constexpr Words<5> reciprocal(const Words<5>& divisor) {
  Words<5> quotient{}, rest{{1}};
  for (int bit = 0; bit < 287; ++bit) {
    rest = twice(rest), quotient = twice(quotient);
    const Words<5> less = subtract(rest, divisor, {});
    if (less[4] >> 31 == 0) rest = less, quotient[0] |= 1;
  }
  return quotient;
}

}  // namespace constant

struct Base {
  static constexpr Base of(groth16::Windows windows) {
    Words<5> power{{1}};
    for (uint32_t i = 0; i < windows.count; ++i) power = low_product<5>(power, Words<1>{{windows.base}});
    return {windows.base, constant::reciprocal(power)};
  }

  uint32_t m;
  Words<5> over_power;
};

struct Eisenstein {
  int32_t a, b;

  // The integer nearest to a/2^32 + ω·b/2^32.
  static DEVICE Eisenstein nearest(uint32_t a, uint32_t b) {
    constexpr int32_t kOne = 1 << 29;
    const auto x = int32_t(a >> 3), y = int32_t(b >> 3), edge = x + y > kOne ? 0 : kOne;
    return {2 * x - y > edge, 2 * y - x > edge};
  }

  // Times 2 + ω, and divided by ω until it or its negative lies between 1 and 1 + ω.
  DEVICE uint32_t key() const {
    uint32_t ring = 0, spoke = 0, unit = 0;
    Eisenstein z{2 * a - b, a + b};
#pragma unroll
    for (uint32_t rotation = 0; rotation < 3; ++rotation, z = {z.b - z.a, -z.a}) {
      const bool negate = z.a < 0;
      const auto its_ring = uint32_t(abs(z.a)), its_spoke = uint32_t(negate ? -z.b : z.b);
      if (its_spoke < its_ring) ring = its_ring, spoke = its_spoke, unit = Key::of(0, rotation, negate);
    }
    return ring == 0 ? Key::kNone : Key::of(groth16::Windows::bucket(ring, spoke)) | unit;
  }
};

// Gives a scalar's digits, the most significant first.
class Digits {
 public:
  DEVICE Digits(const Fr32& scalar, const Base& base) : m_(base.m) {
    constexpr Words<5> kLambda{{groth16::kOmega[0], groth16::kOmega[1], groth16::kOmega[2], groth16::kOmega[3]}};
    constexpr Words<5> kOverLambda = constant::reciprocal(kLambda);
    constexpr uint64_t kOverR = (uint64_t{1} << 62) / (FrModulus::value()[7] + 1);
    const Words<8> k = scalar.integer();

    // k/π = k·(λ + 1 + ω)/r, and (λ + 1)/r is 1/λ to 250 bits.
    const Words<10> quotient = low_product<10>(constant::twice(slice<5>(k, 3)), Words<5>(kOverLambda));
    const Eisenstein up = Eisenstein::nearest(quotient[5], uint32_t(k[7] * kOverR >> 30));
    Words<4> n = slice<4>(quotient, 6);
    add_to(n, Words<1>{{uint32_t(up.a)}});

    // Both coordinates of z are within ±2^127.
    const Words<4> lambda = slice<4>(kLambda, 0);
    Words<4> a = slice<4>(k, 0), b = n;
    subtract_from(a, low_product<4>(n, lambda));
    subtract_from(a, Words<1>{{uint32_t(up.b)}});
    subtract_from(b, masked(lambda, 0 - up.b));
    subtract_from(b, Words<1>{{uint32_t(up.b)}});
    a_ = scaled(a, base), b_ = scaled(b, base);
  }

  DEVICE Eisenstein next() {
    a_ = low_product<6>(a_, Words<1>{{m_}}), b_ = low_product<6>(b_, Words<1>{{m_}});
    const Eisenstein up = Eisenstein::nearest(a_[4], b_[4]), digit{int32_t(a_[5]) + up.a, int32_t(b_[5]) + up.b};
    a_[5] = 0 - up.a, b_[5] = 0 - up.b;
    return digit;
  }

 private:
  // In two's complement, with one word before the point.
  using Fixed = Words<6>;

  static DEVICE Fixed scaled(const Words<4>& integer, const Base& base) {
    const auto sign = uint32_t(int32_t(integer[3]) >> 31);
    Fixed result = slice<6>(low_product<9>(constant::twice(integer), base.over_power), 4);
    subtract_from(result, masked(base.over_power, sign));
    return result;
  }

  uint32_t m_;
  Fixed a_, b_;
};

}  // namespace filprove::cuda
