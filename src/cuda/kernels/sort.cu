// CUB's radix sort, in a file of its own because its headers are slow to compile.
#include <cub/device/device_radix_sort.cuh>

#include "cuda/check.hpp"
#include "cuda/kernels/entries.hpp"

namespace filprove::cuda {

Entries sort(cudaStream_t stream, Entries entries, Entries spare, uint32_t count, uint32_t key_bits,
             std::span<std::byte> scratch) {
  size_t scratch_bytes = scratch.size();
  cub::DoubleBuffer<uint32_t> keys(entries.keys, spare.keys), points(entries.points, spare.points);
  check(cub::DeviceRadixSort::SortPairs(scratch.data(), scratch_bytes, keys, points, count, 0, int(key_bits), stream),
        "sorting");
  return {keys.Current(), points.Current()};
}

}  // namespace filprove::cuda
