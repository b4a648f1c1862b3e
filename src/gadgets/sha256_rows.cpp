#include "gadgets/sha256_rows.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace filprove::gadgets {
namespace {

template <class MakeBit>
Sha256Rows::Word make_word(const MakeBit& bit) {
  Sha256Rows::Word word;
  for (unsigned i = 0; i < 32; ++i) word[i] = bit(i);
  return word;
}

}  // namespace

Sha256Rows::Word Sha256Rows::constant(uint32_t value) {
  return make_word([&](unsigned i) { return Bit::constant((value >> i & 1) != 0); });
}

Sha256Rows::Word Sha256Rows::load(std::span<const Byte, 4> bytes) {
  return make_word([&](unsigned i) {
    const Byte& byte = bytes[3 - i / 8];
    const bool value = (byte.value >> (i % 8) & 1) != 0;
    return i % 8 < byte.variables ? Bit{byte.first.after(i % 8), value} : Bit::constant(value);
  });
}

Sha256Rows::Word Sha256Rows::rotate(const Word& x, unsigned by) {
  return make_word([&](unsigned i) { return x[(i + by) % 32]; });
}

Sha256Rows::Word Sha256Rows::shift(const Word& x, unsigned by) {
  return make_word([&](unsigned i) { return i + by < 32 ? x[i + by] : Bit::constant(false); });
}

Sha256Rows::Word Sha256Rows::exclusive_or(const Word& x, const Word& y) {
  return make_word([&](unsigned i) { return bit_xor(b_, x[i], y[i]); });
}

Sha256Rows::Word Sha256Rows::choose(const Word& x, const Word& y, const Word& z) {
  return make_word([&](unsigned i) { return choose(x[i], y[i], z[i]); });
}

Sha256Rows::Word Sha256Rows::majority(const Word& x, const Word& y, const Word& z) {
  return make_word([&](unsigned i) { return majority(x[i], y[i], z[i]); });
}

// x, y and z come from successive rounds, and once a round's state is variable so is every later one. So if any of
// them is constant, z is.

// x ? y : z, by (y − z)·x = result − z.
Bit Sha256Rows::choose(Bit x, Bit y, Bit z) {
  if (z.is_constant()) return z.value ? !bit_and(b_, x, !y) : bit_and(b_, x, y);
  const Bit result{b_.alloc_bits_unchecked(0, 1), false};
  b_.enforce([&] { return Row{y - z, x, result - z}; });
  return result;
}

// yz + x·(y xor z), by (2yz − y − z)·x = yz − result. The result's variable comes before that of yz.
Bit Sha256Rows::majority(Bit x, Bit y, Bit z) {
  if (z.is_constant()) return z.value ? !bit_and(b_, !x, !y) : bit_and(b_, x, y);
  const Bit result{b_.alloc_bits_unchecked(0, 1), false};
  const Bit yz = bit_and(b_, y, z);
  b_.enforce([&] { return Row{yz + yz - y - z, x, yz - result}; });
  return result;
}

Sha256Rows::Word Sha256Rows::add(std::span<const Word> operands) {
  const auto is_constant = [](const Word& word) { return std::ranges::all_of(word, &Bit::is_constant); };
  if (std::ranges::all_of(operands, is_constant)) {
    uint32_t total = 0;
    for (const Word& word : operands) {
      for (unsigned i = 0; i < 32; ++i) total += uint32_t{word[i].value} << i;
    }
    return constant(total);
  }

  const BitRun total = alloc_bits(b_, {}, std::bit_width(operands.size() * uint64_t{UINT32_MAX}));
  if (used_bits_ + total.count >= kCapacity) close_row();
  for (const Word& word : operands) {
    for (unsigned i = 0; i < 32; ++i) operands_.add(word[i], power_of_two(used_bits_ + i));
  }
  for (unsigned i = 0; i < total.count; ++i) results_.add(total[i], power_of_two(used_bits_ + i));
  used_bits_ += total.count;
  return make_word([&](unsigned i) { return total[i]; });
}

void Sha256Rows::close_row() {
  if (std::exchange(used_bits_, 0) == 0) return;
  b_.enforce([&] { return Row{std::exchange(operands_, {}), Fr::one(), std::exchange(results_, {})}; });
}

Num Sha256Rows::pack_digest(const std::array<Word, 8>& digest) {
  Sum sum;
  for (unsigned i = 0; i < kCapacity; ++i) sum.add(digest[i / 32][(i % 32) ^ 24], power_of_two(i));  // ^ 24 swaps bytes
  const Num packed = b_.alloc({});
  b_.enforce([&] { return Row{sum, Fr::one(), packed}; });
  return packed;
}

}  // namespace filprove::gadgets
