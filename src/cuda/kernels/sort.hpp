// From keys to runs.
#pragma once

#include "cuda/kernels/entries.hpp"
#include "cuda/runtime.hpp"

namespace filprove::cuda {

// `sets` × `windows` rows of keys, each with buckets of its own. Place i of a set's rows is for the term i, or
// chosen[set · stride + i] if that list is given. A term's point is number term · sets + set.
struct KeyTable {
  static constexpr uint32_t kMostBuckets = 1U << 21;

  uint32_t* keys;
  uint32_t length, buckets;  // of a row
  uint32_t coordinates;      // of a point
  uint32_t sets = 1, windows = 1;
  const uint32_t* chosen = nullptr;
  uint32_t stride = 0;

  constexpr uint32_t rows() const { return sets * windows; }
};

// The entries take the keys' place. The runs' other arrays come from the arena, and it borrows 6 bytes a key beyond.
Runs sort(const Stream& stream, const KeyTable& table, Arena& arena);

}  // namespace filprove::cuda
