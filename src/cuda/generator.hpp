// Multiples of a group's generator, for test keys. It takes VRAM only once it is used: 400 MiB for G1, 450 MiB for G2.
#pragma once

#include <mutex>

#include "cuda/bus.hpp"
#include "cuda/layout.hpp"
#include "math/fr.hpp"

namespace filprove::cuda {

template <int D>
class Generator {
 public:
  explicit Generator(Bus& bus);

  // As Backend::multiply_generator.
  void multiply(std::span<const Fr> scalars, std::span<uint8_t> encoded);

 private:
  void build_table();

  Bus& bus_;
  std::once_flag built_;
  DeviceMemory table_;
  Lender<DeviceMemory> workspaces_;
};

}  // namespace filprove::cuda
