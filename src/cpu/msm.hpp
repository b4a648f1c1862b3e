// Sums of many points of the prime-order groups. Any may be infinity, equal or opposite, and any scalar may be zero.
#pragma once

#include <span>

#include "base/thread_pool.hpp"
#include "math/curve.hpp"

namespace filprove::cpu {

// How an MSM is cut into tasks.
struct Tiling {
  unsigned window = 2;  // bits in a digit
  size_t slices = 1;    // of the points; blst needs two or more in each
};

Tiling best_tiling(size_t points, size_t threads);

// Σ scalars[i]·points[i]. Name the group: msm_vartime<Group1>(points, scalars, pool).
template <class Group>
Jacobian<Group> msm_vartime(std::span<const Affine<Group>> points, std::span<const Fr> scalars, Tiling tiling,
                            ThreadPool& pool);

template <class Group>
Jacobian<Group> msm_vartime(std::span<const Affine<Group>> points, std::span<const Fr> scalars, ThreadPool& pool) {
  return msm_vartime<Group>(points, scalars, best_tiling(points.size(), pool.size()), pool);
}

// Σ *points[i], on the calling thread, by affine additions that share their inversions.
template <class Group>
Jacobian<Group> sum_vartime(std::span<const Affine<Group>* const> points);

}  // namespace filprove::cpu
