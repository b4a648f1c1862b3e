// Both kernels are bound by memory.
#include "cuda/arith/bits.cuh"
#include "cuda/arith/field.cuh"
#include "cuda/kernels/derivative.hpp"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {
namespace {

// Index bits at each end that neighbouring threads run through, so that both sides of a swap are runs of 256 bytes.
constexpr uint32_t kRunBits = 3;

__global__ void degree_products(Scalar* data, uint32_t log2, Scalar factor) {
  const uint32_t i = thread_index(), j = (0 - reverse_bits(i, log2)) % (1U << log2);
  if (i >> log2 == 0) data[i] = (Fr32{data[i]} * (Fr32{factor} * Fr32{{{j}}})).words;
}

// An index is (high, middle, low), and its partner (low, middle, high) with each part reversed. 64 threads share a
// middle, and all swap or all leave it to their partners, unless that middle is its own reverse.
__global__ void swap_reversed(Scalar* data, uint32_t log2, uint32_t run_bits) {
  const uint32_t t = thread_index(), run = 1U << run_bits;
  if (t >> log2 != 0) return;
  const uint32_t middle = t >> 2 * run_bits, other_middle = reverse_bits(middle, log2 - 2 * run_bits);
  const uint32_t i = (t >> run_bits) % run << (log2 - run_bits) | middle << run_bits | t % run;
  const uint32_t j = reverse_bits(i, log2);
  if (middle == other_middle ? i >= j : middle > other_middle) return;
  const Scalar first = data[i], second = data[j];
  data[i] = second, data[j] = first;
}

}  // namespace

void multiply_by_degree(cudaStream_t stream, Scalar* data, uint32_t log2, const Scalar& factor) {
  launch<degree_products>(uint64_t{1} << log2, stream, data, log2, factor);
}

void reverse_order(cudaStream_t stream, Scalar* data, uint32_t log2) {
  launch<swap_reversed>(uint64_t{1} << log2, stream, data, log2, log2 < 2 * kRunBits ? 0U : kRunBits);
}

}  // namespace filprove::cuda
