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
  Transform(std::span<EncodedPoint> points, const Fr& root, groth16::GroupArithmetic& arithmetic, ThreadPool& pool)
      : points_(points),
        root_(root),
        arithmetic_(arithmetic),
        pool_(pool),
        log2_(std::countr_zero(points.size())),
        piece_(std::min(points.size(), arithmetic.capacity())),
        first_twiddles_(piece_.size() / 2, Fr::one()),
        twiddles_(piece_.size()) {
    for (size_t known = 1; known < first_twiddles_.size(); known *= 2) {
      fill(std::span(first_twiddles_).subspan(known, known), known);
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

  // The twiddles from `first` on, which is a multiple of their number.
  void fill(std::span<Fr> out, uint64_t first) {
    const Fr factor = twiddle(first);
    pool_.for_ranges(out.size(), kGrain, [&](size_t begin, size_t end) {
      for (size_t k = begin; k < end; ++k) out[k] = first_twiddles_[k] * factor;
    });
  }

  // These levels see the block as a table of 2^levels rows, and never mix its columns. A piece is some whole columns.
  void split_block(unsigned level, unsigned levels, uint64_t block, const Advance& advance) {
    const size_t rows = size_t{1} << levels, columns = points_.size() >> (level + levels), width = piece_.size() / rows;
    const std::span<Fr> twiddles = std::span(twiddles_).first(rows);
    for (size_t blocks = 1; blocks < rows; blocks *= 2) fill(twiddles.subspan(blocks, blocks), block * blocks);

    for (size_t column = 0; column < columns; column += width) {
      EncodedPoint* corner = &points_[block * rows * columns + column];
      const auto exchange = [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) std::swap(piece_[i], corner[i / width * columns + i % width]);
      };
      pool_.for_ranges(piece_.size(), kGrain, exchange);
      arithmetic_.butterflies(piece_, twiddles);
      pool_.for_ranges(piece_.size(), kGrain, exchange);
      advance(levels * piece_.size() / 2);
    }
  }

  std::span<EncodedPoint> points_;
  Fr root_;
  groth16::GroupArithmetic& arithmetic_;
  ThreadPool& pool_;
  unsigned log2_;
  std::vector<EncodedPoint> piece_;
  std::vector<Fr> first_twiddles_, twiddles_;
};

}  // namespace

void transform(std::span<EncodedPoint> points, const Fr& root, groth16::GroupArithmetic& arithmetic, ThreadPool& pool,
               const Advance& advance) {
  Transform(points, root, arithmetic, pool).run(advance);
  const unsigned log2 = std::countr_zero(points.size());
  pool.for_ranges(points.size(), kGrain, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (const size_t other = cpu::reverse_bits(i, log2); i < other) std::swap(points[i], points[other]);
    }
  });
}

}  // namespace filprove::derive
