// What a GPU's MSM costs in memory and in time, and the layout that is fastest in a given room. The memory plan sizes
// that room by it, and the backend lays each MSM out by it.
#pragma once

#include <cstdint>
#include <optional>

#include "groth16/windows.hpp"

namespace filprove::groth16 {

// The most points that one thread adds up.
inline constexpr uint32_t kLongestSlice = 128;

// The scratch for a pass, which sorts entries by bucket and adds them. `degree` is 1 for G1, and 2 for G2.
uint64_t pass_bytes(uint64_t entries, uint64_t buckets, uint32_t degree);
uint64_t most_pass_entries(uint64_t bytes, uint64_t buckets, uint32_t degree);

// The longest slice of a pass. Few runs are longer, unless they are too few to fill a card.
uint32_t longest_slice(bool affine, double entries, double buckets, uint32_t degree);

// The ways of adding that a card has.
struct Adders {
  uint32_t affine_processors = 0;  // zero if all additions are in XYZZ coordinates
  bool always_affine = false;      // also where that is slower, to test it

  // For a pass, in multiplications in the group's field.
  double cost(bool affine, double entries, double buckets, uint32_t degree) const;
  bool prefers_affine(uint64_t entries, uint64_t buckets, uint32_t degree) const;
};

// `sets` MSMs over the same points.
struct MsmSize {
  uint64_t terms = 0;  // of each
  uint32_t sets = 1, degree = 1;
};

struct MsmLayout {
  Windows windows;
  bool affine;        // the coordinates of its buckets
  uint32_t capacity;  // the terms that it collects for one pass

  uint64_t bucket_bytes(MsmSize size) const;
  uint64_t table_bytes(MsmSize size) const;
  uint64_t scratch_bytes(MsmSize size) const;
  uint64_t bytes(MsmSize size) const { return bucket_bytes(size) + table_bytes(size) + scratch_bytes(size); }

  // In multiplications in the group's field.
  double cost(MsmSize size, Adders adders) const;
};

// Empty if there is no room even for least_msm_bytes().
std::optional<MsmLayout> best_layout(MsmSize size, uint64_t bytes, Adders adders);
uint64_t least_msm_bytes(MsmSize size);

}  // namespace filprove::groth16
