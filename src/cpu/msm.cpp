// Pippenger's method, cut into tiles for the pool: a tile is one window of w bits over one slice of the points. blst
// adds each point to one of 2^(w − 1) buckets, by its signed digit, and then weighs the buckets with two additions
// each.
#include "cpu/msm.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <vector>

#include "base/sizes.hpp"

namespace filprove::cpu {
namespace {

constexpr unsigned kMaxWindow = 17;  // Wider ones lose more in cache misses than they save.

// The top window has room for the last digit's carry.
size_t windows(unsigned window) { return Fr::kBits / window + 1; }

template <class Group>
Jacobian<Group> tile(std::span<const Affine<Group>> points, const Fr::Limbs* scalars, size_t index, unsigned window) {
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

}  // namespace

Tiling best_tiling(size_t points, size_t threads) {
  Tiling best;
  uint64_t least = std::numeric_limits<uint64_t>::max();
  for (unsigned window = 2; window <= kMaxWindow; ++window) {
    for (size_t slices = 1; slices <= std::min(threads, points / 2); ++slices) {
      // In field multiplications: 10 to add a point to a bucket, and 14 to add two buckets.
      const uint64_t tile_cost = 10 * ceil_div(points, slices) + (uint64_t{14} << window);
      const uint64_t cost = ceil_div(windows(window) * slices, threads) * tile_cost;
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

  std::vector<Jacobian<Group>> tiles(windows(tiling.window) * tiling.slices);
  pool.for_each(tiles.size(), [&](size_t i) {
    const size_t slice = i % tiling.slices;
    const size_t begin = n * slice / tiling.slices, end = n * (slice + 1) / tiling.slices;
    tiles[i] = tile<Group>(points.subspan(begin, end - begin), &plain[begin], i / tiling.slices, tiling.window);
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
