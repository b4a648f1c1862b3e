// A transform is a tree of remainders. Node k holds a polynomial modulo X^2h − w², where w is twiddle k, and splits it
// into its children 2k and 2k + 1, modulo X^h − w and X^h + w:
//
//   (u, v) → (u + w·v, u − w·v)          and back, times two:   (u, v) → (u + v, (u − v)/w)
//
// Node 0 is Xⁿ − 1 and node 1 is Xⁿ + 1, so the coset costs nothing: it only starts one node further. All butterflies
// of a node share its twiddle, there are no twiddles between passes, and nothing is ever reordered.
//
// A thread block does up to ten levels on a tile in shared memory, so 2^27 elements take three passes. The cost is
// n/2 multiplications a level, and n more for the twiddles of the lowest levels, which are too many to store. On the
// domain it is n fewer again, since node 0 is its own first child and its twiddle is one.
#include <algorithm>
#include <vector>

#include "cuda/arith/field.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/ntt.hpp"

namespace filprove::cuda {
namespace {

constexpr uint32_t kBlocksPerProcessor = 3;  // Leaves each thread 80 registers.
constexpr uint32_t kTileBits = 10;
static_assert(1U << kTileBits == 4 * kBlockThreads);

// The levels whose butterflies join elements that differ in one of the index bits [low_bit, low_bit + levels).
struct Pass {
  uint32_t low_bit, levels;
  uint32_t column_bits;  // A tile also spans this many of the lowest index bits, so that it reads whole cache lines.
};

// Scalars in shared memory, as two planes of 16 bytes. Each group of eight is permuted in one of four ways, so that the
// eight threads that share a memory cycle meet no bank twice at any level.
template <uint32_t kCount>
struct SharedScalars {
  Words<4> plane[2][kCount];

  static DEVICE uint32_t place(uint32_t i) { return i ^ (0x5630 >> (i >> 1 & 12) & 7); }

  DEVICE Fr32 get(uint32_t i) const {
    const Words<4> low = plane[0][place(i)], high = plane[1][place(i)];
    return {{{low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]}}};
  }

  DEVICE void set(uint32_t i, const Fr32& value) {
    plane[0][place(i)] = slice<4>(value.words, 0);
    plane[1][place(i)] = slice<4>(value.words, 4);
  }
};

DEVICE Fr32 twiddle(Twiddles twiddles, uint32_t node) {
  const Fr32 low{twiddles.low[node % Twiddles::kLow]};
  return node < Twiddles::kLow ? low : low * Fr32{twiddles.high[node / Twiddles::kLow]};
}

template <bool kInverse>
DEVICE void butterfly(Fr32& u, Fr32& v, const Fr32& w, bool w_is_one = false) {
  if (!kInverse && !w_is_one) v = v * w;
  const Fr32 difference = u - v;
  u = u + v;
  v = difference;
  if (kInverse && !w_is_one) v = v * w;
}

// `root` is the tree's first node, shifted left by log2 n.
template <bool kInverse>
__global__ void __launch_bounds__(kBlockThreads, kBlocksPerProcessor)
    transform(Scalar* data, uint32_t root, Pass pass, Twiddles twiddles) {
  __shared__ SharedScalars<1U << kTileBits> tile;
  __shared__ SharedScalars<1U << (kTileBits - 1)> shared_twiddles;  // a heap; the last level's are used only once

  const uint32_t size = 1U << (pass.levels + pass.column_bits);
  const uint32_t gap_bits = pass.low_bit - pass.column_bits;
  const uint32_t subtree = blockIdx.x >> gap_bits;
  const uint32_t top_node = (root >> (pass.low_bit + pass.levels)) + subtree;
  data += subtree << (pass.low_bit + pass.levels) | (blockIdx.x - (subtree << gap_bits)) << pass.column_bits;
  const auto offset = [&](uint32_t i) { return i >> pass.column_bits << pass.low_bit | i % (1U << pass.column_bits); };

  for (uint32_t i = threadIdx.x; i < size; i += kBlockThreads) tile.set(i, {data[offset(i)]});
  for (uint32_t i = threadIdx.x + 1; i < 1U << (pass.levels - 1); i += kBlockThreads) {
    const uint32_t depth = 31 - __clz(int(i));
    shared_twiddles.set(i, twiddle(twiddles, ((top_node - 1) << depth) + i));
  }
  __syncthreads();

  const auto twiddle_at = [&](uint32_t depth, uint32_t node) {
    return depth + 1 < pass.levels ? shared_twiddles.get((1U << depth) + node)
                                   : twiddle(twiddles, (top_node << depth) + node);
  };

  // Levels go in pairs, four elements to a thread. With an odd number, the top one goes alone.
  const uint32_t lone = pass.levels % 2;
  const auto top_level = [&] {
    const Fr32 w = twiddle(twiddles, top_node);
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < size / 2; i += kBlockThreads) {
      Fr32 u = tile.get(i), v = tile.get(i + size / 2);
      butterfly<kInverse>(u, v, w, top_node == 0);
      tile.set(i, u), tile.set(i + size / 2, v);
    }
    __syncthreads();
  };

  if (lone != 0 && !kInverse) top_level();
  for (uint32_t pair = 0; pair < pass.levels / 2; ++pair) {
    const uint32_t depth = kInverse ? pass.levels - 2 - 2 * pair : lone + 2 * pair;
    const uint32_t stride_bits = pass.column_bits + pass.levels - 2 - depth;
    const uint32_t node = threadIdx.x >> stride_bits, first = threadIdx.x + (3 * node << stride_bits);
    if (first < size) {
      Fr32 x[4];
#pragma unroll
      for (uint32_t k = 0; k < 4; ++k) x[k] = tile.get(first + (k << stride_bits));
      const bool is_node_zero = (top_node | node) == 0;
      const auto upper = [&] {
        const Fr32 w = shared_twiddles.get((1U << depth) + node);
        butterfly<kInverse>(x[0], x[2], w, is_node_zero);
        butterfly<kInverse>(x[1], x[3], w, is_node_zero);
      };
      if (!kInverse) upper();
      butterfly<kInverse>(x[0], x[1], twiddle_at(depth + 1, 2 * node), is_node_zero);
      butterfly<kInverse>(x[2], x[3], twiddle_at(depth + 1, 2 * node + 1));
      if (kInverse) upper();
#pragma unroll
      for (uint32_t k = 0; k < 4; ++k) tile.set(first + (k << stride_bits), x[k]);
    }
    __syncthreads();
  }
  if (lone != 0 && kInverse) top_level();

  for (uint32_t i = threadIdx.x; i < size; i += kBlockThreads) data[offset(i)] = tile.get(i).words;
}

// From the leaves up: one pass on contiguous tiles, then as few as leave each tile two columns.
std::vector<Pass> passes(uint32_t log2) {
  std::vector<Pass> list;
  for (uint32_t done = 0; done < log2; done += list.back().levels) {
    const uint32_t left = log2 - done;
    const auto levels = done == 0 ? std::min(left, kTileBits) : uint32_t(ceil_div(left, ceil_div(left, kTileBits - 1)));
    list.push_back({done, levels, done == 0 ? 0 : kTileBits - levels});
  }
  return list;
}

template <bool kInverse>
void run_passes(cudaStream_t stream, Scalar* data, uint32_t log2, Points points, Twiddles twiddles) {
  std::vector<Pass> list = passes(log2);
  if (!kInverse) std::reverse(list.begin(), list.end());
  for (const Pass& pass : list) {
    const dim3 tiles(1U << (log2 - pass.levels - pass.column_bits));
    launch_grid(transform<kInverse>, tiles, kBlockThreads, stream, data, uint32_t(points) << log2, pass, twiddles);
  }
}

__global__ void products(Scalar* a, const Scalar* b, uint32_t count) {
  const uint32_t i = thread_index();
  if (i < count) a[i] = (Fr32{a[i]} * Fr32{b[i]}).words;
}

__global__ void combinations(Scalar* a, Scalar alpha, const Scalar* b, Scalar beta, uint32_t count) {
  const uint32_t i = thread_index();
  if (i < count) a[i] = (Fr32{a[i]} * Fr32{alpha} + Fr32{b[i]} * Fr32{beta}).words;
}

}  // namespace

void evaluate(cudaStream_t stream, Scalar* data, uint32_t log2, Points points, Twiddles twiddles) {
  run_passes<false>(stream, data, log2, points, twiddles);
}

void interpolate(cudaStream_t stream, Scalar* data, uint32_t log2, Points points, Twiddles inverses) {
  run_passes<true>(stream, data, log2, points, inverses);
}

void multiply_pointwise(cudaStream_t stream, Scalar* a, const Scalar* b, uint32_t count) {
  launch(products, count, stream, a, b, count);
}

void combine(cudaStream_t stream, Scalar* a, const Scalar& alpha, const Scalar* b, const Scalar& beta, uint32_t count) {
  launch(combinations, count, stream, a, alpha, b, beta, count);
}

}  // namespace filprove::cuda
