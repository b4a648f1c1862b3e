// The host's types for the device's. Each pair has the same bytes.
#pragma once

#include <bit>
#include <type_traits>

#include "cuda/layout.hpp"
#include "groth16/windows.hpp"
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

inline Fr omega() {
  return Fr::from_limbs(std::bit_cast<Fr::Limbs>(std::array<std::array<uint32_t, 4>, 2>{groth16::kOmega}));
}

// The element of Fp by which a sixth root of unity multiplies the x of every point in the group.
template <int D>
Words<12> x_factor(const Fr& unit) {
  const auto real_x = [](const HostPoint<D>& point) {
    return std::bit_cast<std::array<blst_fp, 2 * D>>(point.affine())[0];
  };
  const blst_fp x = real_x(HostPoint<D>::generator()), image = real_x(HostPoint<D>::generator() * unit);
  blst_fp factor;
  blst_fp_inverse(&factor, &x);
  blst_fp_mul(&factor, &factor, &image);
  return std::bit_cast<Words<12>>(factor);
}

}  // namespace filprove::cuda
