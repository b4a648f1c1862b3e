// Before level d, block k of the 2^d blocks is the polynomial modulo X^m − w², where w is twiddle k and m is the
// block's length. The level splits it into its remainders modulo X^(m/2) − w and X^(m/2) + w. After the last level,
// place p holds the value at the root's power reverse_bits(p).
#include "derive/group_fft.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "cpu/ntt.hpp"

namespace filprove::derive {
namespace {

using groth16::EncodedPoint;

constexpr size_t kGrain = 1 << 14;

class Transform {
 public:
  Transform(std::span<EncodedPoint> points, const Fr& root, groth16::GroupArithmetic& arithmetic)
      : points_(points),
        root_(root),
        arithmetic_(arithmetic),
        log2_(std::countr_zero(points.size())),
        piece_(std::min(points.size(), arithmetic.capacity())),
        first_twiddles_{Fr::one()} {
    for (size_t known = 1; known < piece_.size() / 2; known *= 2) {
      const Fr factor = twiddle(known);
      for (size_t k = 0; k < known; ++k) first_twiddles_.push_back(first_twiddles_[k] * factor);
    }
  }

  // The short pass comes first, where its pieces are wide.
  void run(const Advance& advance) {
    const unsigned most = std::countr_zero(piece_.size());
    for (unsigned level = 0, levels = 0; level < log2_; level += levels) {
      levels = (log2_ - level - 1) % most + 1;
      for (uint64_t block = 0; block >> level == 0; ++block) split_block(level, levels, block, advance);
    }
  }

 private:
  // It is the product of the twiddles of k's bits.
  Fr twiddle(uint64_t k) const { return root_.pow_vartime(cpu::reverse_bits(k, log2_ - 1)); }

  // These levels see the block as a table of 2^levels rows, and never mix its columns. A piece is some whole columns.
  void split_block(unsigned level, unsigned levels, uint64_t block, const Advance& advance) {
    std::vector<Fr> twiddles{Fr{}};
    for (unsigned d = 0; d < levels; ++d) {
      const Fr factor = twiddle(block << d);
      for (size_t k = 0; k >> d == 0; ++k) twiddles.push_back(first_twiddles_[k] * factor);
    }

    const size_t rows = twiddles.size(), columns = points_.size() >> (level + levels), width = piece_.size() / rows;
    for (size_t column = 0; column < columns; column += width) {
      EncodedPoint* corner = &points_[block * rows * columns + column];
      for (size_t row = 0; row < rows; ++row) std::copy_n(corner + row * columns, width, &piece_[row * width]);
      arithmetic_.butterflies(piece_, twiddles);
      for (size_t row = 0; row < rows; ++row) std::copy_n(&piece_[row * width], width, corner + row * columns);
      advance(levels * piece_.size() / 2);
    }
  }

  std::span<EncodedPoint> points_;
  Fr root_;
  groth16::GroupArithmetic& arithmetic_;
  unsigned log2_;
  std::vector<EncodedPoint> piece_;
  std::vector<Fr> first_twiddles_;
};

}  // namespace

void transform(std::span<EncodedPoint> points, const Fr& root, groth16::GroupArithmetic& arithmetic, ThreadPool& pool,
               const Advance& advance) {
  Transform(points, root, arithmetic).run(advance);
  const unsigned log2 = std::countr_zero(points.size());
  pool.for_ranges(points.size(), kGrain, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (const size_t other = cpu::reverse_bits(i, log2); i < other) std::swap(points[i], points[other]);
    }
  });
}

}  // namespace filprove::derive
