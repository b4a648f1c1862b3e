#include "gadgets/dot_product.hpp"

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace filprove::gadgets {
namespace {

using Limbs = std::array<uint64_t, 5>;

constexpr Limbs kModulus{0xffffffff00000001, 0x53bda402fffe5bfe, 0x3339d80809a1d805, 0x73eda753299d7d48, 0};
constexpr uint64_t kMinusInverse = 0xfffffffeffffffff;  // −1/r modulo 2^64

// One column of a schoolbook product, with what the earlier columns carried into it.
struct Accumulator {
  uint64_t low = 0, middle = 0, high = 0;

  void add_product(uint64_t x, uint64_t y) {
    uint64_t upper;
    asm("mulq %[y]; addq %%rax, %[low]; adcq %%rdx, %[middle]; adcq $0, %[high]"  // Compilers lose the carry flag.
        : [low] "+r"(low), [middle] "+r"(middle), [high] "+r"(high), "+a"(x), "=d"(upper)
        : [y] "rm"(y)
        : "cc");
  }

  uint64_t shift_out() {
    const uint64_t limb = low;
    *this = {middle, high, 0};
    return limb;
  }
};

template <unsigned shift>
void subtract_if_above(Limbs& x) {
  std::array<unsigned long long, 5> difference;
  unsigned char borrow = 0;
#pragma GCC unroll 5
  for (size_t i = 0; i < 5; ++i) {
    const uint64_t below = i == 0 ? 0 : kModulus[i - 1] >> 1 >> (63 - shift);
    borrow = _subborrow_u64(borrow, x[i], kModulus[i] << shift | below, &difference[i]);
  }
  const uint64_t keep = -uint64_t{borrow};
#pragma GCC unroll 5
  for (size_t i = 0; i < 5; ++i) x[i] = difference[i] ^ ((difference[i] ^ x[i]) & keep);
}

}  // namespace

// Column by column, it computes (Σ x_i·y_i + m·r) / 2^256 for the m < 2^256 that makes the division exact. As
// r < 0.46·2^256, that is below (15·0.46 + 1)·r < 8r.
Fr dot_product(const Fr* x, std::span<const Fr> y) {
  Accumulator sum;
  std::array<uint64_t, 4> m{};
  Limbs result;
#pragma GCC unroll 7
  for (int column = 0; column < 7; ++column) {
    const int first = std::max(column - 3, 0), last = std::min(column, 3);
    for (size_t k = 0; k < y.size(); ++k) {
#pragma GCC unroll 4
      for (int i = first; i <= last; ++i) sum.add_product(x[k].raw().l[i], y[k].raw().l[column - i]);
    }
#pragma GCC unroll 4
    for (int i = first; i <= last; ++i) {
      if (i == column) m[i] = sum.low * kMinusInverse;
      sum.add_product(m[i], kModulus[column - i]);
    }
    const uint64_t limb = sum.shift_out();
    if (column >= 4) result[column - 4] = limb;
  }
  result[3] = sum.low;
  result[4] = sum.middle;

  subtract_if_above<2>(result);
  subtract_if_above<1>(result);
  subtract_if_above<0>(result);
  Fr reduced;
  std::copy_n(result.begin(), 4, reduced.raw().l);
  return reduced;
}

}  // namespace filprove::gadgets
