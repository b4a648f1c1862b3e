// Entries: the additions "bucket += ±point" that make up a sum. These calls list them and sort them by bucket.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <span>

#include "cuda/layout.hpp"
#include "groth16/windows.hpp"

namespace filprove::cuda {

struct Entries {
  static constexpr uint32_t kNegate = 1U << 31;

  uint32_t* keys;    // the bucket plus one, or zero for no addition
  uint32_t* points;  // the point's index, with kNegate
};

// Where entries are written, after those for `earlier_buckets` other buckets.
struct EntryList {
  Entries entries;
  uint32_t earlier_buckets;

  constexpr void set(uint32_t i, uint32_t key, uint32_t point) const {
    entries.keys[i] = key == 0 ? 0 : earlier_buckets + key;
    entries.points[i] = point;
  }
};

// One term of an MSM.
struct alignas(8) Pick {
  uint32_t scalar, point;
};

// The terms [first, first + count): those of `picks`, or scalar i with point i if that is null.
struct Terms {
  const Scalar* scalars;
  const Pick* picks;
  uint32_t first, count;
};

// Lists the terms' digits in the windows [begin, end), window after window. Buckets count from the first of those.
void list_digits(cudaStream_t stream, Terms terms, groth16::Windows windows, uint32_t begin, uint32_t end,
                 EntryList out);

// Lists one entry for each pick, whose scalar is number `first` or later. Those `period` apart share a bucket.
void list_repeats(cudaStream_t stream, const Pick* picks, uint32_t count, uint32_t first, uint32_t period,
                  EntryList out);

// A run of variables, and the points that one list of the key has for them. Those count from `first_point`.
struct Stretch {
  uint32_t begin, end;
  MaskView density;
  uint32_t first_point;
};

// Picks the wide variables that have a point. `both` is the intersection of those two masks.
void pick_wide(cudaStream_t stream, Stretch stretch, MaskView wide, MaskView both, Pick* out);

struct BatchBits {
  static constexpr uint32_t kCapacity = 16;

  const uint64_t* bits[kCapacity];
  uint32_t count;
};

// Lists one entry for each point. Bit w of its key is its variable's bit in witness w.
void list_patterns(cudaStream_t stream, Stretch stretch, const BatchBits& batch, EntryList out);

// Sorts by the lowest `key_bits` of the keys. Returns `entries` or `spare`, whichever holds the result.
Entries sort(cudaStream_t stream, Entries entries, Entries spare, uint32_t count, uint32_t key_bits,
             std::span<std::byte> scratch);

}  // namespace filprove::cuda
