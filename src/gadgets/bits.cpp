#include "gadgets/bits.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace filprove::gadgets {
namespace {

Fr value_of(std::span<const Bit> bits) {
  uint64_t value = 0;
  for (size_t i = 0; i < bits.size(); ++i) value |= uint64_t{bits[i].value} << i;
  return Fr(value);
}

Num tie(Builder& b, std::span<const Bit> bits, const Num& packed) {
  b.enforce([&] {
    Sum sum;
    for (size_t i = 0; i < bits.size(); ++i) sum.add(bits[i], power_of_two(i));
    return Row{sum, Fr::one(), packed};
  });
  return packed;
}

}  // namespace

const Fr& power_of_two(unsigned exponent) {
  static const auto table = [] {
    std::array<Fr, Fr::kBits> powers{Fr::one()};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] + powers[i - 1];
    return powers;
  }();
  return table[exponent];
}

Sum BitRun::sum() const {
  Sum total;
  for (unsigned i = 0; i < count; ++i) total.add(first.after(i), power_of_two(i));
  return total;
}

BitRun alloc_bits(Builder& b, const Fr::Limbs& value, unsigned count) {
  const BitRun bits{Variable::aux(b.position().aux), count, value};
  for (unsigned i = 0; i < count; i += 64) b.alloc_bits_unchecked(value[i / 64], std::min(count - i, 64U));
  for (unsigned i = 0; b.recording() && i < count; ++i) b.enforce([&] { return Row{!bits[i], bits[i], {}}; });
  return bits;
}

BitRun unpack(Builder& b, const Num& x) {
  const BitRun bits = alloc_bits(b, x.value.limbs(), Fr::kBits);
  b.enforce([&] { return Row{{}, {}, bits.sum() - x}; });
  return bits;
}

BitRun unpack_low(Builder& b, const Num& x, unsigned count) {
  const BitRun bits = alloc_bits(b, x.value.limbs(), count);
  b.enforce([&] { return Row{bits.sum(), Fr::one(), x}; });
  return bits;
}

Num pack(Builder& b, std::span<const Bit> bits) { return tie(b, bits, b.alloc(value_of(bits))); }

void pack_as_input(Builder& b, std::span<const Bit> bits) { tie(b, bits, b.input(value_of(bits))); }

// x·y = z, with a negated operand second if the other is not.
Bit bit_and(Builder& b, Bit x, Bit y) {
  if (x.is_constant()) return x.value ? y : x;
  if (y.is_constant()) return y.value ? x : y;
  if (x.negated && !y.negated) std::swap(x, y);
  const bool value = x.value && y.value;
  const Bit z{b.alloc_bits_unchecked(value, 1), value};
  b.enforce([&] { return Row{x, y, z}; });
  return z;
}

// 2x·y = x + y − z on the variables themselves, in the same order. Their negations pass to the result.
Bit bit_xor(Builder& b, Bit x, Bit y) {
  if (x.is_constant()) return x.value ? !y : y;
  if (y.is_constant()) return y.value ? !x : x;
  if (x.negated && !y.negated) std::swap(x, y);
  const bool value = x.value != y.value, negated = x.negated != y.negated;
  const Variable z = b.alloc_bits_unchecked(value != negated, 1);
  b.enforce([&] { return Row{Sum(x.variable) + x.variable, y.variable, Sum(x.variable) + y.variable - z}; });
  return {z, value, negated};
}

}  // namespace filprove::gadgets
