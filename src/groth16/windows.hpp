// The geometry of a GPU's MSM, which the memory plan and the kernels share.
#pragma once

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

  // The cheapest cut for that many points within `max_buckets`; the one with the fewest buckets if none fits. A digit
  // costs one addition of an affine point and its share of a sort, and a bucket two general additions.
  static constexpr Windows best(uint64_t points, uint64_t max_buckets) {
    const auto cost = [points](Windows cut) { return 10 * points * cut.count + 28 * uint64_t{cut.buckets()}; };
    Windows best{kMost};
    for (Windows cut{kMost}; cut.count >= kFewest; --cut.count) {
      if (cut.buckets() <= max_buckets && cost(cut) < cost(best)) best = cut;
    }
    return best;
  }

 private:
  constexpr uint32_t wider_before(uint32_t window) const { return window < wider() ? window : wider(); }
};

}  // namespace filprove::groth16
