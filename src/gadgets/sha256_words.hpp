// SHA-256's operations on 32 bits at a time: the values of the variables that Sha256Rows allocates, in its order.
#pragma once

#include <immintrin.h>

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "gadgets/sha256.hpp"

namespace filprove::gadgets {

class Sha256Words {
 public:
  // Bit i is `value`'s. If it is not constant, its variable holds that bit of value ^ negated.
  struct Word {
    uint32_t value;
    uint32_t variable;
    uint32_t negated;  // A constant one counts as a negated zero.
  };

  explicit Sha256Words(Builder& b) : b_(b) {}

  static Word constant(uint32_t value) { return {value, 0, value}; }

  static Word load(std::span<const Byte, 4> bytes) {
    uint32_t value = 0, variable = 0;
    for (const Byte& byte : bytes) {
      value = value << 8 | byte.value;
      variable = variable << 8 | ((1U << byte.variables) - 1);
    }
    return {value, variable, value & ~variable};
  }

  static Word rotate(const Word& x, int by) {
    return {std::rotr(x.value, by), std::rotr(x.variable, by), std::rotr(x.negated, by)};
  }

  static Word shift(const Word& x, int by) { return {x.value >> by, x.variable >> by, x.negated >> by}; }

  Word exclusive_or(const Word& x, const Word& y) {
    const Word z{x.value ^ y.value, x.variable | y.variable, x.negated ^ y.negated};
    const uint32_t held = z.value ^ z.negated, allocated = x.variable & y.variable;
    const bool is_low_run = (allocated & (allocated + 1)) == 0;  // Nearly always; and pext is slow on Zen 1 and 2.
    b_.alloc_bits_unchecked(is_low_run ? held & allocated : _pext_u32(held, allocated), std::popcount(allocated));
    return z;
  }

  // The operands of these two are wholly constant or wholly variable, and never negated; see Sha256Rows::choose.
  Word choose(const Word& x, const Word& y, const Word& z) {
    const uint32_t value = (x.value & y.value) | (~x.value & z.value);
    if (z.variable == 0) return early_round(value, x, y, z);
    b_.alloc_bits_unchecked(value, 32);
    return all_variable(value);
  }

  Word majority(const Word& x, const Word& y, const Word& z) {
    const uint32_t yz = y.value & z.value;
    const uint32_t value = yz | (x.value & (y.value ^ z.value));
    if (z.variable == 0) return early_round(value, x, y, z);
    b_.alloc_bits_unchecked(spread(value) | spread(yz) << 1, 64);
    return all_variable(value);
  }

  Word add(std::span<const Word> operands) {
    uint64_t total = 0;
    uint32_t variable = 0;
    for (const Word& word : operands) {
      total += word.value;
      variable |= word.variable;
    }
    if (variable == 0) return constant(uint32_t(total));
    b_.alloc_bits_unchecked(total, std::bit_width(operands.size() * uint64_t{UINT32_MAX}));
    return all_variable(uint32_t(total));
  }

  void close_row() {}

  Num pack_digest(const std::array<Word, 8>& digest) {
    Fr::Limbs limbs;
    for (size_t i = 0; i < 4; ++i) {
      limbs[i] = __builtin_bswap64(uint64_t{digest[2 * i].value} << 32 | digest[2 * i + 1].value);
    }
    return b_.alloc(truncate_digest(limbs));
  }

 private:
  static Word all_variable(uint32_t value) { return {value, UINT32_MAX, 0}; }

  // Moves bit i to bit 2i: a square without carries.
  static uint64_t spread(uint32_t x) {
    const __m128i wide = _mm_cvtsi32_si128(int(x));
    return _mm_cvtsi128_si64(_mm_clmulepi64_si128(wide, wide, 0));
  }

  // With z constant, a result is one AND, negated where z is 1; with y constant too, it is free. It goes only into a
  // sum, which asks no more than whether some bit is variable, and which holds a rotation of x as well.
  Word early_round(uint32_t value, const Word& x, const Word& y, const Word& z) {
    if (y.variable != 0) b_.alloc_bits_unchecked(value ^ z.value, 32);
    return x.variable == 0 ? constant(value) : all_variable(value);
  }

  Builder& b_;
};

}  // namespace filprove::gadgets
