// The one call of CUB's that src/cuda makes, on the host.
#pragma once

#include <cuda_runtime.h>

#include <numeric>
#include <vector>

namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* first, T* second) : current(first), other(second) {}
  T* Current() const { return current; }
  T *current, *other;
};

struct DeviceRadixSort {
  static cudaError_t SortPairs(void*, size_t, DoubleBuffer<uint32_t>& keys, DoubleBuffer<uint32_t>& values,
                               uint32_t count, int begin_bit, int end_bit, cudaStream_t) {
    std::vector<uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t i) { return keys.current[i] % (1ULL << end_bit) >> begin_bit; });
    for (DoubleBuffer<uint32_t>* buffer : {&keys, &values}) {
      for (uint32_t i = 0; i < count; ++i) buffer->other[i] = buffer->current[order[i]];
      std::swap(buffer->current, buffer->other);
    }
    return cudaSuccess;
  }
};

}  // namespace cub
