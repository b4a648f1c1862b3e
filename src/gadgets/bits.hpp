// Bits, and numbers as bits. Which side of a row each term is on is part of the circuit, and fixed by the official
// keys.
#pragma once

#include <cstdint>
#include <span>

#include "r1cs/builder.hpp"

namespace filprove::gadgets {

using r1cs::Bit;
using r1cs::Builder;
using r1cs::Num;
using r1cs::Row;
using r1cs::Sum;
using r1cs::Variable;

// Any string of this many bits is a field element.
inline constexpr unsigned kCapacity = Fr::kBits - 1;

const Fr& power_of_two(unsigned exponent);  // below Fr::kBits

// Consecutive bit variables, least significant first.
struct BitRun {
  Variable first;
  unsigned count;
  Fr::Limbs value;

  Bit operator[](unsigned i) const { return {first.after(i), (value[i / 64] >> (i % 64) & 1) != 0}; }
  Sum sum() const;  // Σ 2^i·bit_i
};

// The `count` bits of `value` < 2^count, each with the row (1 − x)·x = 0.
BitRun alloc_bits(Builder& b, const Fr::Limbs& value, unsigned count);

// All 255 bits of x, tied to it by the row 0·0 = Σ 2^i·bit_i − x.
BitRun unpack(Builder& b, const Num& x);

// The low `count` bits of x < 2^count, tied to it by the row (Σ 2^i·bit_i)·1 = x.
BitRun unpack_low(Builder& b, const Num& x, unsigned count);

// A new aux variable, or input, x = Σ 2^i·bit_i of at most 64 bits.
Num pack(Builder& b, std::span<const Bit> bits);
void pack_as_input(Builder& b, std::span<const Bit> bits);

// These allocate a variable only if neither operand is constant.
Bit bit_and(Builder& b, Bit x, Bit y);
Bit bit_xor(Builder& b, Bit x, Bit y);

}  // namespace filprove::gadgets
