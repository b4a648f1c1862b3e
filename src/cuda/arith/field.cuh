// The prime fields Fr and Fp in Montgomery form, x·R with R = 2^(32·N).
//
// A product reduces to less than a·b/R + m. For Fp, R > 9p: so its elements stay anywhere below 2p, and neither a·b nor
// a·b + c·d needs a final subtraction. Fr has no such room, and is kept below r.
#pragma once

#include "cuda/arith/integer.cuh"

namespace filprove::cuda {

// What the compiler derives from a modulus.
namespace constant {

template <int N>
constexpr Words<N> from_hex(const char (&digits)[8 * N + 1]) {
  Words<N> value{};
  for (int i = 0; i < 8 * N; ++i) {
    const char digit = digits[8 * N - 1 - i];
    value[i / 8] |= uint32_t(digit <= '9' ? digit - '0' : digit - 'a' + 10) << (i % 8 * 4);
  }
  return value;
}

template <int N>
constexpr Words<N> twice(Words<N> a) {
  for (int i = N - 1; i >= 0; --i) a[i] = a[i] << 1 | (i > 0 ? a[i - 1] >> 31 : 0);
  return a;
}

// a − b, plus the modulus if that is negative.
template <int N>
constexpr Words<N> subtract(Words<N> a, const Words<N>& b, const Words<N>& modulus) {
  int64_t borrow = 0, carry = 0;
  for (int i = 0; i < N; ++i, borrow >>= 32) a[i] = uint32_t(borrow += int64_t{a[i]} - b[i]);
  for (int i = 0; i < N && borrow != 0; ++i, carry >>= 32) a[i] = uint32_t(carry += int64_t{a[i]} + modulus[i]);
  return a;
}

template <int N>
constexpr Words<N> power_of_two(int exponent, const Words<N>& modulus) {
  Words<N> power{{1}};
  while (exponent-- > 0) power = subtract(twice(power), modulus, modulus);
  return power;
}

// −1/m modulo 2^32. Each of Newton's steps doubles the number of right bits.
constexpr uint32_t negative_inverse(uint32_t m) {
  uint32_t inverse = 1;
  for (int step = 0; step < 5; ++step) inverse *= 2 - m * inverse;
  return 0 - inverse;
}

}  // namespace constant

struct FrModulus {
  static constexpr int kWords = 8;
  static constexpr bool kLazy = false;
  static constexpr Words<8> value() {
    return constant::from_hex<8>("73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001");
  }
};

struct FpModulus {
  static constexpr int kWords = 12;
  static constexpr bool kLazy = true;
  static constexpr Words<12> value() {
    return constant::from_hex<12>(
        "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab");
  }
};

template <class Modulus>
struct PrimeField {
  static constexpr int N = Modulus::kWords;

  Words<N> words;  // below bound()

  static DEVICE Words<N> modulus() {
    constexpr Words<N> kValue = Modulus::value();
    return kValue;
  }

  static DEVICE Words<N> bound() {
    constexpr Words<N> kValue = Modulus::kLazy ? constant::twice(Modulus::value()) : Modulus::value();
    return kValue;
  }

  static DEVICE PrimeField one() {
    constexpr Words<N> kR = constant::power_of_two(32 * N, Modulus::value());
    return {kR};
  }

  // `low` plus one product, or in Fp two, divided by R. `add_row(sum, i)` adds the products' row i.
  template <class AddRow>
  static DEVICE PrimeField reduce(const Words<N>& low, const AddRow& add_row) {
    constexpr uint32_t kFactor = constant::negative_inverse(Modulus::value()[0]);
    ProductSum<N> sum;
    sum.by_parity[0] = slice<2 * N>(low, 0);
    const auto row = [&](int i) { add_row(sum, i); };
    constexpr bool kSparse = Modulus::value()[0] == 1 && Modulus::value()[1] == ~0U;
    const Words<N> result =
        kSparse ? montgomery_reduce_sparse(sum, modulus(), row) : montgomery_reduce(sum, modulus(), kFactor, row);
    return PrimeField{Modulus::kLazy ? result : reduce_once(result, bound())}.checked();
  }

  static DEVICE PrimeField reduce(const Words<N>& low) {
    return reduce(low, [](ProductSum<N>&, int) {});
  }

  static DEVICE PrimeField product(const PrimeField& a, const PrimeField& b) {
    return reduce({}, [&](ProductSum<N>& sum, int i) { sum.add_row(i, a.words, b.words[i]); });
  }

  // With FILPROVE_CHECKED, as the emulator has it, an element past its bound stops the program.
  DEVICE PrimeField checked() const {
#ifdef FILPROVE_CHECKED
    if (Words<N> excess = words; subtract_from(excess, bound()) == 0) __trap();
#endif
    return *this;
  }

  DEVICE Words<N> integer() const { return reduce(words).canonical(); }
  DEVICE Words<N> canonical() const { return Modulus::kLazy ? reduce_once(checked().words, modulus()) : words; }
  DEVICE bool is_zero() const { return equal(words, {}) || (Modulus::kLazy && equal(words, modulus())); }

  friend DEVICE PrimeField operator+(const PrimeField& a, const PrimeField& b) {
    Words<N> sum = a.checked().words;
    add_to(sum, b.checked().words);
    return {reduce_once(sum, bound())};
  }

  friend DEVICE PrimeField operator-(const PrimeField& a, const PrimeField& b) {
    Words<N> difference = a.checked().words;
    const uint32_t negative = subtract_from(difference, b.checked().words);
    add_to(difference, masked(bound(), negative));
    return {difference};
  }

  DEVICE PrimeField operator-() const { return PrimeField{} - *this; }
};

using Fr32 = PrimeField<FrModulus>;  // The host's Fr has 64-bit limbs.
using Fp = PrimeField<FpModulus>;

DEVICE Fr32 operator*(const Fr32& a, const Fr32& b) { return Fr32::product(a, b); }

// Modulo r, for a number below 2^284. The quotient is estimated from its highest 32 bits, and is at most one too small.
DEVICE Fr32 reduce_short(Words<9> sum) {
  constexpr uint64_t kReciprocal = (uint64_t{1} << 62) / (FrModulus::value()[7] + 1);  // 2^286/r, rounded down
  const auto quotient = uint32_t(__funnelshift_l(sum[7], sum[8], 4) * kReciprocal >> 34);

  Words<8> minus_r{};
  subtract_from(minus_r, Fr32::modulus());
  CarryChain even;
#pragma unroll
  for (int j = 0; j < 8; j += 2) even.multiply_add(sum[j], sum[j + 1], minus_r[j], quotient);
  CarryChain odd;
#pragma unroll
  for (int j = 1; j < 8; j += 2) odd.multiply_add(sum[j], sum[j + 1], minus_r[j], quotient);
  return Fr32{reduce_once(slice<8>(sum, 0), Fr32::modulus())}.checked();
}

// For a factor of up to 2^28. It costs a seventh of a product.
DEVICE Fr32 operator*(const Fr32& a, uint32_t factor) {
  return reduce_short(low_product<9>(a.words, Words<1>{{factor}}));
}

// Fp's products are calls, with their operands in registers. Inlined, one point addition is 90 KB of code, and a warp
// waits for instructions for a third of its time.
OUTLINED Fp fp_mul(Fp a, Fp b) { return Fp::product(a, b); }

OUTLINED Fp fp_square(Fp a) {
  const Words<24> whole = square(a.words);
  Fp result = Fp::reduce(slice<12>(whole, 0));
  add_to(result.words, slice<12>(whole, 12));
  return result.checked();
}

DEVICE Fp operator*(const Fp& a, const Fp& b) { return fp_mul(a, b); }
DEVICE Fp squared(const Fp& a) { return fp_square(a); }

// a·b + c·d, with one reduction. An addition has just one, so a call would only add moves.
DEVICE Fp dot(const Fp& a, const Fp& b, const Fp& c, const Fp& d) {
  return Fp::reduce({}, [&](ProductSum<12>& sum, int i) {
    sum.add_row(i, a.words, b.words[i]);
    sum.add_row(i, c.words, d.words[i]);
  });
}

DEVICE Fp from_integer(const Words<12>& integer) {
  constexpr Words<12> kRSquared = constant::power_of_two(2 * 384, FpModulus::value());
  return Fp{integer} * Fp{kRSquared};
}

}  // namespace filprove::cuda
