// SHA-256's operations bit by bit: the definition of its rows.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "gadgets/sha256.hpp"

namespace filprove::gadgets {

class Sha256Rows {
 public:
  using Word = std::array<Bit, 32>;  // least significant first

  explicit Sha256Rows(Builder& b) : b_(b) {}

  static Word constant(uint32_t value);
  static Word load(std::span<const Byte, 4> bytes);
  static Word rotate(const Word& x, unsigned by);
  static Word shift(const Word& x, unsigned by);

  Word exclusive_or(const Word& x, const Word& y);
  Word choose(const Word& x, const Word& y, const Word& z);
  Word majority(const Word& x, const Word& y, const Word& z);

  // The sum modulo 2^32. It allocates every bit of the full sum, unless all operands are constant. Sums share rows:
  // their equations are laid side by side in one field element for as long as they fit.
  Word add(std::span<const Word> operands);
  void close_row();

  Num pack_digest(const std::array<Word, 8>& digest);

 private:
  Bit choose(Bit x, Bit y, Bit z);
  Bit majority(Bit x, Bit y, Bit z);

  Builder& b_;
  Sum operands_, results_;  // the two sides of the row that is being filled
  unsigned used_bits_ = 0;
};

}  // namespace filprove::gadgets
