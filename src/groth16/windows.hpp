// The geometry of a GPU's MSM, which the memory plan and the kernels share.
#pragma once

#include <algorithm>
#include <cstdint>

namespace filprove::groth16 {

// The 256 bits of a scalar, cut into `count` windows whose widths differ by at most one, the wider ones first. A window
// of width c has signed digits, and a bucket for each magnitude from 1 to 2^(c − 1).
struct Windows {
  static constexpr uint32_t kBits = 256;
  static constexpr uint32_t kFewest = 12, kMost = 128;

  uint32_t count;

  constexpr uint32_t wider() const { return kBits % count; }
  constexpr uint32_t width(uint32_t window) const { return kBits / count + (window < wider() ? 1 : 0); }
  constexpr uint32_t first_bit(uint32_t window) const { return window * (kBits / count) + wider_before(window); }
  constexpr uint32_t first_bucket(uint32_t window) const {
    return (window + wider_before(window)) << (kBits / count - 1);
  }
  constexpr uint32_t buckets() const { return first_bucket(count); }

  // In multiplications. A digit costs one addition of an affine point and its share of a sort, and a bucket two general
  // additions.
  struct Costs {
    uint64_t digit, bucket;
  };
  static constexpr Costs kXyzzCosts{10, 28};

  // Batch-affine additions are cheaper, but each chunk of the points then adds to each bucket once in XYZZ.
  static constexpr Costs affine_costs(uint64_t chunks) { return {7, 21 + 11 * chunks}; }

  // The cheapest cut for that many points within `max_buckets`; the one with the fewest buckets if none fits.
  static constexpr Windows best(uint64_t points, uint64_t max_buckets, Costs costs = kXyzzCosts) {
    const auto cost = [&](Windows cut) { return costs.digit * points * cut.count + costs.bucket * cut.buckets(); };
    Windows best{kMost};
    for (Windows cut{kMost}; cut.count >= kFewest; --cut.count) {
      if (cut.buckets() <= max_buckets && cost(cut) < cost(best)) best = cut;
    }
    return best;
  }

 private:
  constexpr uint32_t wider_before(uint32_t window) const { return window < wider() ? window : wider(); }
};

// An entry is a digit's bucket and its point's index. An MSM sorts up to this many at a time, between two copies.
inline constexpr uint64_t kMaxSortEntries = uint64_t{1} << 29, kSortEntryBytes = 16;

// What it takes beside them: first for the radix sort, then, with the copy that is left over, for the sums of slices.
constexpr uint64_t scratch_bytes(uint64_t entries) { return std::min<uint64_t>(8 * entries + 65536, 1U << 30); }

}  // namespace filprove::groth16
