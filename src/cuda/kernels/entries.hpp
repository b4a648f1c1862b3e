// Entries: the additions "bucket += ±point" that make up a sum, on their way from scalars to the threads that add.
//
//   keys     each term names a bucket in each window                  terms.hpp
//   runs     the entries of each bucket lie together                  sort.hpp
//   slices   a thread's share of a run, the longest ones first        slices.hpp
#pragma once

#include <cstdint>

#include "cuda/layout.hpp"

namespace filprove::cuda {

// A key names a bucket, and the unit ±ω^rotation by which the point enters it.
struct Key {
  static constexpr uint32_t kNone = ~0U, kUnitBits = 3;

  static constexpr uint32_t of(uint32_t bucket, uint32_t rotation = 0, bool negate = false) {
    return bucket << kUnitBits | uint32_t{negate} << 2 | rotation;
  }
};

// An entry is the index of its point's x among some coordinates, and this flag.
inline constexpr uint32_t kNegate = 1U << 31;

constexpr uint32_t entry_of(uint32_t key, uint32_t first_coordinate) {
  return (first_coordinate + key % 4) | ((key & 4) != 0 ? kNegate : 0);
}

// A point and its multiples by ω and ω², which have the same y.
template <int D>
struct RotatedPoint {
  Coordinate<D> x[3], y;
};

// The points that entries refer to.
template <int D>
struct Addends {
  explicit Addends(const StoredAffine<D>* points) : coordinates(&points->x), each(2) {}
  explicit Addends(const RotatedPoint<D>* points) : coordinates(points->x), each(4) {}
  explicit Addends(const StoredXyzz<D>* points) : coordinates(&points->x), each(4), are_xyzz(true) {}

  // Of a point that is affine.
  constexpr const Coordinate<D>& x(uint32_t entry) const { return coordinates[entry & ~kNegate]; }
  constexpr const Coordinate<D>& y(uint32_t entry) const { return coordinates[(entry & ~kNegate) | (each - 1)]; }

  const Coordinate<D>* coordinates;
  uint32_t each;
  bool are_xyzz = false;
};

// Bucket i has the counts[i] entries before number ends[i].
struct Runs {
  uint32_t* entries;
  uint32_t* ends;
  uint32_t* counts;
  uint32_t buckets;
};

}  // namespace filprove::cuda
