#pragma once

#include <cstdint>

#include "r1cs/column.hpp"

namespace filprove::cuda {

// One row of A z and B z in a byte. Most rows are small, and the code holds both their values. Zero is (0, 0).
class RowCode {
 public:
  static constexpr uint32_t kValues = 64;
  static_assert(r1cs::kLeastSmallValue == -4 && r1cs::kMostSmallValue == 3);

  RowCode() = default;
  static constexpr RowCode small(int a, int b) { return RowCode((a & 7) | (b & 7) << 3); }
  static constexpr RowCode wide() { return RowCode(kWide); }

  constexpr bool is_wide() const { return (bits_ & kWide) != 0; }
  constexpr uint32_t values() const { return bits_ % kValues; }
  constexpr int a() const { return ((bits_ & 7) ^ 4) - 4; }
  constexpr int b() const { return ((bits_ >> 3 & 7) ^ 4) - 4; }

  // Under a derived key, a row that has its offsets' values has no scalar.
  constexpr bool has_scalar() const { return (bits_ & kHasScalar) != 0; }
  constexpr RowCode with_scalar(bool has) const { return RowCode(bits_ | (has ? kHasScalar : 0)); }

 private:
  static constexpr int kWide = 64, kHasScalar = 128;

  constexpr explicit RowCode(int bits) : bits_(uint8_t(bits)) {}

  uint8_t bits_;
};

}  // namespace filprove::cuda
