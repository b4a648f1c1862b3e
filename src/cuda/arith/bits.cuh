// Reading masks, and cutting scalars into signed digits.
#pragma once

#include "cuda/arith/carry_chain.cuh"
#include "cuda/layout.hpp"

namespace filprove::cuda {

DEVICE bool bit(const uint64_t* words, uint32_t i) { return (words[i / 64] >> (i % 64) & 1) != 0; }

DEVICE bool contains(MaskView mask, uint32_t i) { return mask.words == nullptr || bit(mask.words, i); }

DEVICE uint32_t rank(MaskView mask, uint32_t i) {
  if (mask.words == nullptr) return i;
  return mask.ranks[i / 64] + __popcll(mask.words[i / 64] & ((uint64_t{1} << (i % 64)) - 1));
}

DEVICE uint32_t reverse_bits(uint32_t i, uint32_t bits) { return uint32_t(uint64_t{__brev(i)} >> (32 - bits)); }

// Booth's digit for the bits [first, first + width) of an integer below 2^255: those bits as a signed number, plus the
// bit below them. It lies in ±2^(width − 1), and the digits of windows that cover all 256 bits add up to the integer,
// with no carry between them. The width is at most 30.
DEVICE int32_t signed_digit(const Words<8>& integer, uint32_t first, uint32_t width) {
  uint32_t low = 0, high = 0;         // The loop keeps the words in registers, where they cannot be indexed.
  const uint32_t below = first + 31;  // the bit below the window, counted from an empty word −1
#pragma unroll
  for (uint32_t i = 0; i < 8; ++i) {
    if (i + 1 == below / 32) low = integer[i];
    if (i == below / 32) high = integer[i];
  }
  const auto bits = uint32_t((uint64_t{high} << 32 | low) >> (below % 32));
  return (int32_t(bits << (31 - width)) >> (32 - width)) + int32_t(bits & 1);
}

}  // namespace filprove::cuda
