// Points of the curves for testing a card, which take the host a few milliseconds to make.
#pragma once

#include <vector>

#include "cuda/host_types.hpp"

namespace filprove::cuda {

// Number i is (i + 1) times the generator. They are few enough for sums to meet equal and opposite points.
template <int D>
const std::vector<Affine<HostGroup<D>>>& known_points() {
  static const auto kPoints = [] {
    std::vector<Affine<HostGroup<D>>> points(1021);
    HostPoint<D> multiple;
    for (auto& point : points) point = (multiple += HostPoint<D>::generator()).affine();
    return points;
  }();
  return kPoints;
}

}  // namespace filprove::cuda
