// The NTTs of kernels/ntt.hpp, with their tables in VRAM, by either method.
#pragma once

#include "cuda/bus.hpp"
#include "cuda/kernels/tensor_ntt.hpp"

namespace filprove::cuda {

class Transforms {
 public:
  // On the tensor cores, those too small for them still take the plain butterfly.
  Transforms(Bus& bus, bool on_tensor_cores);

  bool has_tensor_tables() const { return matrices_ != nullptr; }

  void run(cudaStream_t stream, const Route& route, bool only_plain = false) const;

 private:
  DeviceMemory memory_;
  Twiddles forward_, inverse_;
  TwiddleMatrix* matrices_ = nullptr;
};

}  // namespace filprove::cuda
