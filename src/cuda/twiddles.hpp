// The NTT's twiddles and their inverses, in VRAM.
#pragma once

#include "cuda/bus.hpp"
#include "cuda/kernels/ntt.hpp"

namespace filprove::cuda {

class TwiddleTables {
 public:
  explicit TwiddleTables(Bus& bus);

  Twiddles forward() const { return forward_; }
  Twiddles inverse() const { return inverse_; }

 private:
  DeviceMemory memory_;
  Twiddles forward_, inverse_;
};

}  // namespace filprove::cuda
