#include "cuda/kernels/arbitrary.hpp"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {
namespace {

DEVICE uint64_t scramble(uint64_t x) {
  for (int round = 0; round < 3; ++round) x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + 1;
  return x;
}

__global__ void fill(Words<4>* data, uint32_t count) {
  const uint32_t i = thread_index();
  const uint64_t low = scramble(i), high = scramble(low);
  if (i < count) data[i] = {{uint32_t(low), uint32_t(low >> 32), uint32_t(high), uint32_t(high >> 36)}};
}

__global__ void fill_keys(KeyTable table) {
  const uint32_t i = thread_index();
  const uint64_t bits = scramble(i);
  if (i < table.rows() * table.length)
    table.keys[i] = Key::of(uint32_t(bits >> 32) % table.buckets, 0, (bits >> 31 & 1) != 0);
}

}  // namespace

void fill_arbitrary(cudaStream_t stream, Words<4>* data, uint32_t count) { launch<fill>(count, stream, data, count); }

void fill_arbitrary_keys(cudaStream_t stream, const KeyTable& table) {
  launch<fill_keys>(table.rows() * table.length, stream, table);
}

}  // namespace filprove::cuda
