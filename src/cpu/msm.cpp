// Pippenger's method, cut into tiles for the pool: a tile is one window of w bits over one slice of the points. Each
// point goes into one of 2^(w − 1) buckets, by its signed digit, and the buckets are then weighed with two additions
// each. With few buckets that is blst's tile, at 10 multiplications a point. With many, a batch of points seldom meets
// one bucket twice, so the buckets stay affine and a point costs 6.
#include "cpu/msm.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <memory>
#include <vector>

#include "base/sizes.hpp"
#include "cpu/batch_adder.hpp"

namespace filprove::cpu {
namespace {

constexpr unsigned kMinAffineWindow = 13;
constexpr unsigned kMaxWindow = 17;  // Wider ones lose more in cache misses than they save.

// The top window has room for the last digit's carry.
size_t windows(unsigned window) { return Fr::kBits / window + 1; }

template <class Group>
Jacobian<Group> narrow_tile(std::span<const Affine<Group>> points, const Fr::Limbs* scalars, size_t index,
                            unsigned window) {
  // blst takes a pointer followed by null for a whole array.
  const std::array<const typename Group::RawAffine*, 2> point_array{&points.front().raw};
  const std::array<const uint8_t*, 2> scalar_array{reinterpret_cast<const uint8_t*>(scalars)};
  const size_t bucket_limbs = 4 * Group::kFieldBytes / sizeof(limb_t);  // X, Y, ZZ and ZZZ
  std::vector<limb_t> buckets(bucket_limbs << (window - 1));
  Jacobian<Group> sum;
  Group::pippenger_tile(&sum.raw, point_array.data(), points.size(), scalar_array.data(), Fr::kBits, buckets.data(),
                        index * window, window);
  return sum;
}

// Booth's digit, in [−2^(w − 1), 2^(w − 1)]: the window as a signed number, plus the bit below it.
int signed_digit(const Fr::Limbs& scalar, size_t index, unsigned window) {
  const auto bits_from = [&](size_t bit) {
    const size_t limb = bit / 64, shift = bit % 64;
    return scalar[limb] >> shift | (shift != 0 && limb + 1 < scalar.size() ? scalar[limb + 1] << (64 - shift) : 0);
  };
  const int bits = int((index == 0 ? scalar[0] << 1 : bits_from(index * window - 1)) & ((2U << window) - 1));
  return (bits + 1) / 2 - (bits >> window << window);
}

template <class Group>
Jacobian<Group> wide_tile(std::span<const Affine<Group>> points, const Fr::Limbs* scalars, size_t index,
                          unsigned window) {
  constexpr size_t kBatch = BatchAdder<Group>::kBatch;
  const size_t most = size_t{1} << (window - 1);
  std::vector<Affine<Group>> buckets(most + 1);
  std::vector<Jacobian<Group>> latecomers(most + 1);  // points whose bucket their batch had taken already
  std::vector<bool> taken(most + 1), has_latecomers(most + 1);
  BatchAdder<Group> adder;

  for (size_t first = 0; first < points.size(); first += kBatch) {
    std::array<int, kBatch> digits{};
    const size_t count = std::min(kBatch, points.size() - first);
    for (size_t i = 0; i < count; ++i) {
      digits[i] = signed_digit(scalars[first + i], index, window);
      __builtin_prefetch(&buckets[std::abs(digits[i])].raw.x);
      __builtin_prefetch(&buckets[std::abs(digits[i])].raw.y);
    }
    for (size_t i = 0; i < count; ++i) {
      const size_t k = std::abs(digits[i]);
      if (k == 0) continue;
      const Affine<Group> point = negated_if(digits[i] < 0, points[first + i]);
      if (taken[k]) {
        latecomers[k] += point;
        has_latecomers[k] = true;
      } else {
        adder.add(buckets[k], point);
        taken[k] = true;
      }
    }
    adder.flush();
    for (const int digit : digits) taken[std::abs(digit)] = false;
  }

  Jacobian<Group> above, sum;
  for (size_t k = most; k > 0; --k) {
    above += buckets[k];
    if (has_latecomers[k]) above += latecomers[k];
    sum += above;
  }
  return sum;
}

// In field multiplications. The weighing of affine buckets uses blst's complete formulas, which cost more.
uint64_t tile_cost(size_t points, unsigned window) {
  const uint64_t buckets = uint64_t{1} << (window - 1);
  if (window < kMinAffineWindow) return 10 * points + 28 * buckets;
  const uint64_t latecomers = points * BatchAdder<Group1>::kBatch / 2 / buckets;
  return 7 * points + 7 * latecomers + 35 * buckets;
}

}  // namespace

Tiling best_tiling(size_t points, size_t threads) {
  Tiling best;
  uint64_t least = std::numeric_limits<uint64_t>::max();
  for (unsigned window = 2; window <= kMaxWindow; ++window) {
    for (size_t slices = 1; slices <= std::min(threads, points / 2); ++slices) {
      const uint64_t cost = ceil_div(windows(window) * slices, threads) * tile_cost(ceil_div(points, slices), window);
      if (cost < least) least = cost, best = {window, slices};
    }
  }
  return best;
}

template <class Group>
Jacobian<Group> msm_vartime(std::span<const Affine<Group>> points, std::span<const Fr> scalars, Tiling tiling,
                            ThreadPool& pool) {
  const size_t n = points.size();
  if (n == 0) return {};
  if (n == 1) return Jacobian<Group>(points[0]) * scalars[0];

  const auto plain = std::make_unique_for_overwrite<Fr::Limbs[]>(n);
  pool.for_ranges(n, 1 << 14, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) plain[i] = scalars[i].limbs();
  });

  const auto tile = tiling.window < kMinAffineWindow ? narrow_tile<Group> : wide_tile<Group>;
  std::vector<Jacobian<Group>> tiles(windows(tiling.window) * tiling.slices);
  pool.for_each(tiles.size(), [&](size_t i) {
    const size_t slice = i % tiling.slices;
    const size_t begin = n * slice / tiling.slices, end = n * (slice + 1) / tiling.slices;
    tiles[i] = tile(points.subspan(begin, end - begin), &plain[begin], i / tiling.slices, tiling.window);
  });

  Jacobian<Group> sum;
  for (size_t index = windows(tiling.window); index-- > 0;) {
    for (unsigned bit = 0; bit < tiling.window; ++bit) sum = sum.twice();
    for (size_t slice = 0; slice < tiling.slices; ++slice) sum += tiles[index * tiling.slices + slice];
  }
  return sum;
}

template <class Group>
Jacobian<Group> sum_vartime(std::span<const Affine<Group>* const> points) {
  Jacobian<Group> sum;
  Group::batch_add(&sum.raw, reinterpret_cast<const typename Group::RawAffine* const*>(points.data()), points.size());
  return sum;
}

template G1 msm_vartime(std::span<const G1Affine>, std::span<const Fr>, Tiling, ThreadPool&);
template G2 msm_vartime(std::span<const G2Affine>, std::span<const Fr>, Tiling, ThreadPool&);
template G1 sum_vartime(std::span<const G1Affine* const>);
template G2 sum_vartime(std::span<const G2Affine* const>);

}  // namespace filprove::cpu
