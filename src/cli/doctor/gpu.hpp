// The doctor's test of one GPU.
#pragma once

#include <functional>

#include "cli/doctor/finding.hpp"
#include "machine/hardware.hpp"

namespace filprove::cli {

struct GpuUnderTest {
  std::function<machine::Hardware(const cuda::KernelChoice&)> open;  // that GPU alone
  std::function<cuda::KernelChoice(ThreadPool&)> choose_kernels;     // as a daemon would, by a trial
  cuda::KernelChoice setting;
  uint64_t vram_reserve = 0;
};

struct GpuTest {
  Finding of_gpu, of_fast_kernels;
  uint64_t vram = 0;
};

// Runs every kernel that the GPU's real proofs use, and makes a small proof. Throws if the plain kernels fail too.
GpuTest test_gpu(const GpuUnderTest& gpu);

}  // namespace filprove::cli
