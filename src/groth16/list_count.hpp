// The big-endian u32 that comes before each list of points in a key file.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "base/file.hpp"

namespace filprove::groth16 {

using ListCount = std::array<uint8_t, sizeof(uint32_t)>;

inline ListCount encode_count(uint32_t count) { return std::bit_cast<ListCount>(__builtin_bswap32(count)); }

inline uint32_t read_count(const File& file, uint64_t offset) {
  ListCount bytes;
  file.read_at(offset, bytes);
  return __builtin_bswap32(std::bit_cast<uint32_t>(bytes));
}

}  // namespace filprove::groth16
