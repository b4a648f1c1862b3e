#pragma once

#include "base/bit_vector.hpp"
#include "cuda/layout.hpp"

namespace filprove::cuda {

// A mask on both sides: the host counts members, and kernels find them. `SharedMask{}` has every index.
struct SharedMask {
  const Mask* host = nullptr;
  MaskView device{};

  uint32_t rank(uint64_t i) const { return uint32_t(host != nullptr ? host->rank(i) : i); }
  uint32_t select(uint64_t rank) const { return uint32_t(host != nullptr ? host->select(rank) : rank); }
};

}  // namespace filprove::cuda
