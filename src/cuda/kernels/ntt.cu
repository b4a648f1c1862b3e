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
#include "cuda/kernels/ntt_shared.cuh"

namespace filprove::cuda {
namespace {

constexpr uint32_t kBlocksPerProcessor = 3;  // Leaves each thread 80 registers.
constexpr uint32_t kTileBits = 10;
constexpr uint32_t kSharedDepths = 7;  // Deeper twiddles are computed by the few threads that use them.
static_assert(1U << kTileBits == 4 * kBlockThreads);

// The levels whose butterflies join elements that differ in one of the index bits [low_bit, low_bit + levels).
struct Pass {
  uint32_t low_bit, levels;
  uint32_t column_bits;  // A tile also spans this many of the lowest index bits, so that it reads whole cache lines.
};

// Passes a tile's elements between threads, half of each at a time. With the twiddles that is 20 KiB of shared memory,
// so a processor with 64 KiB holds three blocks. Each group of eight places is permuted in one of four ways, so that
// the eight threads that share a memory cycle meet no bank twice at any level.
struct Exchange {
  Words<4> halves[1U << kTileBits];

  static DEVICE uint32_t place(uint32_t i) { return i ^ (0x5630 >> (i >> 1 & 12) & 7); }
};

// The four elements of a tile that a thread holds for two levels: a quarter of their node apart.
struct Quartet {
  uint32_t node, span_bits;

  static DEVICE Quartet at(Pass pass, uint32_t depth) {
    const uint32_t span_bits = pass.column_bits + pass.levels - depth;
    return {4 * threadIdx.x >> span_bits, span_bits};
  }

  DEVICE uint32_t operator[](uint32_t k) const { return threadIdx.x + ((3 * node + k) << span_bits >> 2); }
};

DEVICE void regroup(Fr32 (&x)[4], Quartet from, Quartet to, Exchange& exchange) {
#pragma unroll
  for (int word = 0; word < 8; word += 4) {
    if (word != 0) __syncthreads();
#pragma unroll
    for (uint32_t k = 0; k < 4; ++k) exchange.halves[Exchange::place(from[k])] = slice<4>(x[k].words, word);
    __syncthreads();
#pragma unroll
    for (uint32_t k = 0; k < 4; ++k) {
      const Words<4> half = exchange.halves[Exchange::place(to[k])];
#pragma unroll
      for (int i = 0; i < 4; ++i) x[k].words[word + i] = half[i];
    }
  }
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
    transform_tile(Vector vector, uint32_t root, Pass pass, Twiddles twiddles) {
  __shared__ Exchange exchange;
  __shared__ Scalar shared_twiddles[1U << kSharedDepths];  // a heap

  const uint32_t gap_bits = pass.low_bit - pass.column_bits;
  const uint32_t subtree = blockIdx.x >> gap_bits;
  const uint32_t top_node = (root >> (pass.low_bit + pass.levels)) + subtree;
  const uint32_t origin = subtree << (pass.low_bit + pass.levels) | (blockIdx.x - (subtree << gap_bits))
                                                                        << pass.column_bits;
  const auto index = [&](uint32_t i) {
    return origin | i >> pass.column_bits << pass.low_bit | i % (1U << pass.column_bits);
  };
  const bool has_elements = 4 * threadIdx.x >> (pass.levels + pass.column_bits) == 0;

  // Levels go in pairs. With an odd number, the top one goes alone.
  const uint32_t lone = pass.levels % 2, pairs = (pass.levels + 1) / 2;
  const auto depth_of = [&](uint32_t pair) { return max(2 * (kInverse ? pairs - 1 - pair : pair), lone) - lone; };

  Fr32 x[4] = {};
  Quartet own = Quartet::at(pass, depth_of(0));
#pragma unroll
  for (uint32_t k = 0; k < 4 && has_elements; ++k) x[k] = {vector.source(index(own[k]))};

  if (const uint32_t i = threadIdx.x; i != 0 && i >> min(pass.levels, kSharedDepths) == 0) {
    shared_twiddles[i] = twiddle(twiddles, ((top_node - 1) << (31 - __clz(int(i)))) + i).words;
  }
  __syncthreads();
  const auto twiddle_at = [&](uint32_t depth, uint32_t node) {
    return depth < kSharedDepths ? Fr32{shared_twiddles[(1U << depth) + node]}
                                 : twiddle(twiddles, (top_node << depth) + node);
  };

#pragma unroll 1
  for (uint32_t pair = 0; pair < pairs; ++pair) {
    const uint32_t depth = depth_of(pair);
    if (pair != 0) {
      const Quartet next = Quartet::at(pass, depth);
      regroup(x, own, next, exchange);
      own = next;
    }
    if (!has_elements) continue;
    const bool is_node_zero = (top_node | own.node) == 0;
    const auto upper = [&] {
      const Fr32 w = twiddle_at(depth, own.node);
      butterfly<kInverse>(x[0], x[2], w, is_node_zero);
      butterfly<kInverse>(x[1], x[3], w, is_node_zero);
    };
    if (!kInverse) upper();
    if (depth != 0 || lone == 0) {
      butterfly<kInverse>(x[0], x[1], twiddle_at(depth + 1, 2 * own.node), is_node_zero);
      butterfly<kInverse>(x[2], x[3], twiddle_at(depth + 1, 2 * own.node + 1));
    }
    if (kInverse) upper();
  }

#pragma unroll
  for (uint32_t k = 0; k < 4 && has_elements; ++k) {
    vector.data[index(own[k])] = (kInverse ? x[k] : vector.times_factor(x[k], index(own[k]))).words;
  }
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

__global__ void products(Scalar* a, const Scalar* b, uint32_t count) {
  const uint32_t i = thread_index();
  if (i < count) a[i] = (Fr32{a[i]} * Fr32{b[i]}).words;
}

__global__ void combinations(Scalar* a, Scalar alpha, const Scalar* b, Scalar beta, uint32_t count) {
  const uint32_t i = thread_index();
  if (i < count) a[i] = (Fr32{a[i]} * Fr32{alpha} + Fr32{b[i]} * Fr32{beta}).words;
}

}  // namespace

void transform(cudaStream_t stream, const Route& route, Twiddles twiddles, Twiddles inverses) {
  Vector vector{route.data, route.log2, route.small};
  for (const Leg& leg : route.legs) {
    std::vector<Pass> list = passes(route.log2);
    if (!leg.is_inverse) std::reverse(list.begin(), list.end());
    for (const Pass& pass : list) {
      const dim3 tiles(1U << (route.log2 - pass.levels - pass.column_bits));
      const uint32_t root = uint32_t(leg.points) << route.log2;
      vector.factors = &pass == &list.back() ? leg.factors : Factors{};
      leg.is_inverse ? launch_grid<transform_tile<true>>(tiles, kBlockThreads, stream, vector, root, pass, inverses)
                     : launch_grid<transform_tile<false>>(tiles, kBlockThreads, stream, vector, root, pass, twiddles);
      vector.small = {};
    }
  }
}

void multiply_pointwise(cudaStream_t stream, Scalar* a, const Scalar* b, uint32_t count) {
  launch<products>(count, stream, a, b, count);
}

void combine(cudaStream_t stream, Scalar* a, const Scalar& alpha, const Scalar* b, const Scalar& beta, uint32_t count) {
  launch<combinations>(count, stream, a, alpha, b, beta, count);
}

}  // namespace filprove::cuda
