// Integers as the bytes that Filecoin's hashes take.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>

#include "base/bytes.hpp"

namespace filprove::filecoin {

static_assert(std::endian::native == std::endian::little);

template <std::unsigned_integral T>
std::array<uint8_t, sizeof(T)> little_endian(T value) {
  return std::bit_cast<std::array<uint8_t, sizeof(T)>>(value);
}

template <std::unsigned_integral T>
std::array<uint8_t, sizeof(T)> big_endian(T value) {
  auto bytes = little_endian(value);
  std::ranges::reverse(bytes);
  return bytes;
}

// The `index`-th 64-bit word of `bytes`.
inline uint64_t little_endian_word(ByteView bytes, size_t index = 0) {
  uint64_t word;
  std::memcpy(&word, bytes.subspan(8 * index, 8).data(), 8);
  return word;
}

}  // namespace filprove::filecoin
