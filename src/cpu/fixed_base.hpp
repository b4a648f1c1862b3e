// Many multiples of a group's generator G.
#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "math/curve.hpp"

namespace filprove::cpu {

// Holds d·2^(w·k)·G for each window k of w bits and each digit d from 1 to 2^(w − 1). A product is then the sum of one
// entry, or its negative, from each window.
template <class Group>
class GeneratorTable {
 public:
  GeneratorTable(unsigned window, ThreadPool& pool);

  // Writes scalar·G for each scalar, uncompressed.
  void multiply_vartime(std::span<const Fr> scalars, std::span<uint8_t> encoded, ThreadPool& pool) const;

 private:
  std::vector<Affine<Group>> multiply_batch(std::span<const Fr> scalars) const;

  unsigned window_;
  std::vector<std::vector<Affine<Group>>> multiples_;  // [k][d], with infinity at d = 0
};

}  // namespace filprove::cpu
