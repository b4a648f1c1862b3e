// The host's types for the device's. Each pair has the same bytes.
#pragma once

#include <bit>
#include <type_traits>

#include "cuda/layout.hpp"
#include "math/curve.hpp"

namespace filprove::cuda {

template <int D>
using HostGroup = std::conditional_t<D == 1, Group1, Group2>;

template <int D>
using HostPoint = Jacobian<HostGroup<D>>;

inline Scalar to_device(const Fr& value) { return std::bit_cast<Scalar>(value); }

template <int D>
HostPoint<D> to_host(const StoredJacobian<D>& point) {
  return std::bit_cast<HostPoint<D>>(point);
}

}  // namespace filprove::cuda
