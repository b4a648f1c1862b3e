// The arithmetic of deriving a key, on a GPU. Like backend.hpp, this header also serves builds without CUDA.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>

#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "groth16/group_arithmetic.hpp"
#include "groth16/plan.hpp"

namespace filprove::cuda {

// The pool must outlive it.
std::unique_ptr<groth16::GroupArithmetic> make_group_arithmetic(int ordinal, ThreadPool& pool, size_t capacity);

// The best capacity for a process that may take that much VRAM in all: 2.6 GiB is the most that it can use. Throws
// Fault::memory if there is none.
inline size_t group_capacity_within(uint64_t vram) {
  constexpr uint64_t kStackBytes = 768 * kMiB;  // each thread's table, for as many threads as the largest card can hold
  constexpr uint64_t kPointBytes = 3 * G1Affine::kEncodedBytes + sizeof(Fr);
  constexpr uint64_t kFewest = 1 << 18, kMost = 1 << 22;
  constexpr uint64_t kFixed = groth16::kContextBytes + kStackBytes, kLeast = kFixed + kFewest * kPointBytes;
  if (vram < kLeast) {
    fail(Fault::memory, "deriving a key takes {} of VRAM, and {} is available", format_size(kLeast), format_size(vram));
  }
  return std::bit_floor(std::min((vram - kFixed) / kPointBytes, kMost));
}

}  // namespace filprove::cuda
