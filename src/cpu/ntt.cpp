// The transform reduces a polynomial modulo ever smaller factors of Xⁿ − 1. A block of 2m values is a remainder modulo
// X^2m − z², and m butterflies split it into those modulo X^m − z and X^m + z:
//
//   (low, high) → (low + z·high, low − z·high)
//
// Block k of every level has the same z, ω^reverse(k), so the roots are read in order. The values end in bit-reversed
// order. The cost is n/2·log2 n multiplications.
#include "cpu/ntt.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace filprove::cpu {
namespace {

constexpr size_t kTile = 1 << 12;  // values that one task takes: they fit in a core's cache

std::vector<Fr> block_roots(size_t n, ThreadPool& pool) {
  std::vector<Fr> roots(n / 2, Fr::one());
  for (size_t known = 1; known < roots.size(); known *= 2) {
    const Fr factor = Fr::root_of_unity(std::countr_zero(known) + 2);
    pool.for_ranges(known, kTile, [&](size_t begin, size_t end) {
      for (size_t k = begin; k < end; ++k) roots[known + k] = roots[k] * factor;
    });
  }
  return roots;
}

// Some of the n/2 butterflies of the level whose blocks have 2^(log2_m + 1) values.
void butterflies(std::span<Fr> values, std::span<const Fr> roots, unsigned log2_m, size_t begin, size_t end) {
  for (size_t i = begin; i < end; ++i) {
    const size_t block = i >> log2_m;
    Fr& low = values[i + (block << log2_m)];
    Fr& high = values[i + ((block + 1) << log2_m)];
    const Fr product = high * roots[block];
    high = low - product;
    low += product;
  }
}

// Applies a permutation that is its own inverse.
template <class Partner>
void swap_pairs(std::span<Fr> values, ThreadPool& pool, const Partner& partner) {
  pool.for_ranges(values.size(), kTile, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (const size_t j = partner(i); i < j) std::swap(values[i], values[j]);
    }
  });
}

}  // namespace

void ntt(std::span<Fr> values, ThreadPool& pool) {
  const size_t n = values.size();
  if (n < 2) return;
  const unsigned levels = std::countr_zero(n);
  const unsigned local_levels = std::countr_zero(std::min(n, kTile));
  const std::vector<Fr> roots = block_roots(n, pool);

  for (unsigned level = levels; level-- > local_levels;) {
    pool.for_ranges(n / 2, kTile / 2, [&](size_t begin, size_t end) { butterflies(values, roots, level, begin, end); });
  }
  pool.for_ranges(n / 2, kTile / 2, [&](size_t begin, size_t end) {
    for (unsigned level = local_levels; level-- > 0;) butterflies(values, roots, level, begin, end);
  });
  swap_pairs(values, pool, [&](size_t i) { return reverse_bits(i, levels); });
}

// ω^−ij is ω^(n − i)j, so this is the forward transform, read backwards.
void inverse_ntt(std::span<Fr> values, ThreadPool& pool) {
  const size_t n = values.size();
  ntt(values, pool);
  swap_pairs(values, pool, [&](size_t i) { return (n - i) & (n - 1); });
  scale(values, Fr(n).inverse(), Fr::one(), pool);
}

void scale(std::span<Fr> values, const Fr& factor, const Fr& ratio, ThreadPool& pool) {
  const bool constant = ratio == Fr::one();
  pool.for_ranges(values.size(), kTile, [&](size_t begin, size_t end) {
    Fr power = factor * ratio.pow_vartime(begin);
    for (size_t i = begin; i < end; ++i) {
      values[i] *= power;
      if (!constant) power *= ratio;
    }
  });
}

}  // namespace filprove::cpu
