// The NTTs of kernels/ntt.hpp, with their tables in VRAM, by either method.
#pragma once

#include "cuda/bus.hpp"
#include "cuda/kernels/tensor_ntt.hpp"

namespace filprove::cuda {

class Transforms {
 public:
  // On the tensor cores, those too small for them still take the plain butterfly.
  Transforms(Bus& bus, bool on_tensor_cores);

  void evaluate(cudaStream_t stream, Scalar* data, uint32_t log2, Points points) const;
  void interpolate(cudaStream_t stream, Scalar* data, uint32_t log2, Points points) const;

 private:
  DeviceMemory memory_;
  Twiddles forward_, inverse_;
  TwiddleMatrix* matrices_ = nullptr;
};

}  // namespace filprove::cuda
