// The geometry of a GPU's MSM, which the memory plan and the kernels share.
//
// On both groups, ω·(x, y) = (β·x, y) for cube roots of unity ω in Fr and β in Fp. So a scalar is an Eisenstein integer
// a + b·ω with half-length a and b, and a point's six multiples by ±1, ±ω and ±ω² are nearly free. In base m, that
// integer's digits fill a hexagon of m² points, and the six that differ by a unit share a bucket.
//
// A bucket stands for (ring + spoke·ω)/(2 + ω), where 0 ≤ spoke < ring ≤ m + 1 and three divides ring + spoke.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace filprove::groth16 {

// The ω of Fr, which is the square of the curve's parameter less one. Least significant word first.
inline constexpr std::array<uint32_t, 4> kOmega{0xffffffff, 0x00000000, 0x0001a402, 0xac45a401};

struct Windows {
  static constexpr uint32_t kFewest = 11, kMost = 32;

  // With the least base whose power reaches ω.
  static constexpr Windows of(uint32_t count) {
    const auto reaches = [count](uint32_t base) {
      double power = 1;
      for (uint32_t i = 0; i < count; ++i) power *= base;
      return power >= (kOmega[3] + 1.0) * 0x1p96;
    };
    uint32_t too_small = 0;
    for (uint32_t step = 1U << 12; step != 0; step /= 2) too_small += reaches(too_small + step) ? 0 : step;
    return {count, too_small + 1};
  }

  uint32_t count, base;

  // A window's buckets lie ring after ring.
  static constexpr uint32_t bucket(uint32_t ring, uint32_t spoke) { return ring * (ring - 1) / 6 + spoke / 3; }
  constexpr uint32_t last_ring() const { return base + 1; }
  constexpr uint32_t buckets_each() const { return bucket(last_ring() + 1, 0); }
  constexpr uint32_t buckets() const { return count * buckets_each(); }

  // Buckets are reduced along lines: each lies on one ring and one spoke. Either kind is numbered with this many bits.
  constexpr uint32_t line_bits() const { return std::bit_width(last_ring()); }
  constexpr uint32_t longest_line() const { return (last_ring() + 1) / 3; }

  // What the card leaves of an MSM: for each window and kind of line, a point for each of those bits, and a total.
  constexpr uint32_t planes() const { return count * 2 * (line_bits() + 1); }
  static constexpr uint32_t kMostPlanes = 384;
};

}  // namespace filprove::groth16
