#include "cuda/arith/bits.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/reverse.hpp"

namespace filprove::cuda {
namespace {

// An index is (high, middle, low), and its partner (low, middle, high) with each part reversed. Neighbouring threads
// share a middle, and all swap or all leave it to their partners, unless that middle is its own reverse.
template <class T>
__global__ void swap_reversed(T* data, uint32_t log2, uint32_t run_bits) {
  const uint32_t t = thread_index(), run = 1U << run_bits;
  if (t >> log2 != 0) return;
  const uint32_t middle = t >> 2 * run_bits, other_middle = reverse_bits(middle, log2 - 2 * run_bits);
  const uint32_t i = (t >> run_bits) % run << (log2 - run_bits) | middle << run_bits | t % run;
  const uint32_t j = reverse_bits(i, log2);
  if (middle == other_middle ? i >= j : middle > other_middle) return;
  const T first = data[i], second = data[j];
  data[i] = second, data[j] = first;
}

// `run_bits` are those of high and low, so that both sides of a swap are runs of that many elements.
template <class T>
void reverse(cudaStream_t stream, T* data, uint32_t log2, uint32_t run_bits) {
  launch<swap_reversed<T>>(uint64_t{1} << log2, stream, data, log2, log2 < 2 * run_bits ? 0U : run_bits);
}

}  // namespace

void reverse_order(cudaStream_t stream, Scalar* data, uint32_t log2) { reverse(stream, data, log2, 3); }
void reverse_order(cudaStream_t stream, RowCode* codes, uint32_t log2) { reverse(stream, codes, log2, 5); }

}  // namespace filprove::cuda
