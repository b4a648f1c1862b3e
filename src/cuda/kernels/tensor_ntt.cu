// The tree of remainders of ntt.cu, on the arithmetic of arith/spread.cuh.
//
// There 16 butterflies must share a twiddle, and a twiddle takes 1.5 KiB. The upper levels of the tree have both: few
// nodes, each with many butterflies. So the tree is cut in two. A node at the cut holds a polynomial modulo X^h − θ^h,
// and the twist X → θ·X takes it modulo X^h − 1, which is node 0. Below the cut all subtrees therefore have the same
// few twiddles, and the last pass takes its 16 butterflies from 16 subtrees.
//
// The twist multiplies element j by θ^j, and that factor costs a multiplication too. So the two levels below the cut
// keep the upper tree's twiddles, and their four nodes are all twisted by the same θ, which takes them to the lower
// tree's. Four elements then share a factor, which is applied before those levels.
//
// A thread block does up to six levels on a tile of 64 rows by 16 columns, so 2^27 elements take five passes. All but
// the twist's are bound by memory.
//
// The inverse needs no matrices of its own: 1/w is −w', for the twiddle w' that mirrors w within its level.
#include <algorithm>
#include <vector>

#include "cuda/arith/bits.cuh"
#include "cuda/arith/spread.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/tensor_ntt.hpp"
#include "cuda/kernels/twiddle.cuh"

namespace filprove::cuda {
namespace {

constexpr uint32_t kRowBits = 6, kColumnBits = 4, kRows = 1U << kRowBits, kSharedLevels = 2;
static_assert(kBlockThreads / 32 * 8 == kRows);

// A tile's rows and columns are two runs of index bits. A pass does the levels of the highest `levels` row bits.
struct Pass {
  uint32_t row_bit, column_bit, levels;
  uint32_t tree_bits;  // the index bits from here on tell subtrees apart, not nodes
  uint32_t root;       // the tree's first node, shifted left by log2 n
  bool twists;
};

// 48 KiB, so that a processor with 100 KiB holds two. A place holds one lane's limbs, in the order of mma's operands.
// The places are permuted so that neither a warp's row nor a thread's four limbs meet a bank twice.
struct Tile {
  Words<4> low[kRows][32];
  uint2 top[kRows][32];

  static DEVICE uint32_t place(uint32_t row, uint32_t lane) { return lane ^ lane / 8 ^ row % 8; }

  DEVICE Spread get(uint32_t row, uint32_t lane) const {
    const Words<4> l = low[row][place(row, lane)];
    const uint2 t = top[row][place(row, lane)];
    return {{{{l[0], l[2], t.x}}, {{l[1], l[3], t.y}}}};
  }

  DEVICE void set(uint32_t row, uint32_t lane, const Spread& v) {
    low[row][place(row, lane)] = {{v.limb[0][0], v.limb[1][0], v.limb[0][1], v.limb[1][1]}};
    top[row][place(row, lane)] = {v.limb[0][2], v.limb[1][2]};
  }
};

DEVICE uint2 load_pair(const Scalar& element, uint32_t t) { return reinterpret_cast<const uint2*>(&element)[t]; }

DEVICE uint32_t insert_zeros(uint32_t i, uint32_t at, uint32_t bits) { return i >> at << (at + bits) | i % (1U << at); }

template <bool kInverse>
DEVICE MatrixShare matrix_of(const TwiddleMatrix* matrices, uint32_t node) {
  if (kInverse) node = node == 0 ? TwiddleMatrix::kTwiddles : node ^ (0x7fffffffU >> __clz(int(node)));
  const TwiddleMatrix& matrix = matrices[node];
  const uint32_t lane = threadIdx.x % 32;
  return {{matrix.word[0][lane], matrix.word[1][lane], matrix.word[2][lane]}};
}

// Up to three levels on a warp's eight rows. `first[depth]` is the first node of each.
template <bool kInverse>
DEVICE void three_levels(Spread (&x)[8], const Words<3>& first, uint32_t levels, const TwiddleMatrix* matrices) {
  const Spread zero = spread_zero(threadIdx.x % 4);
#pragma unroll
  for (uint32_t step = 0; step < 3; ++step) {
    const uint32_t depth = kInverse ? 2 - step : step, half = 4 >> depth;
    if (depth >= levels) continue;
#pragma unroll
    for (uint32_t node = 0; node < 1U << depth; ++node) {
      const MatrixShare w = matrix_of<kInverse>(matrices, first[int(depth)] + node);
#pragma unroll
      for (uint32_t k = 2 * half * node; k < 2 * half * node + half; ++k) {
        Spread &u = x[k], &v = x[k + half];
        if (kInverse) {
          const Spread difference = v + zero - u;
          u = u + v;
          v = difference * w;
        } else {
          if (depth == 0) u = u + zero;  // Both results keep that room for the next levels.
          const Spread product = v * w;
          v = u - product;
          u = u + product;
        }
      }
    }
  }
}

// Where a block's tile lies. Blocks with the same twiddles are neighbours, and so find them in the cache.
struct Position {
  DEVICE Position(Pass its_pass, uint32_t block) : pass(its_pass) {
    if (pass.column_bit == 0) {
      origin = insert_zeros(block << kColumnBits, pass.row_bit, kRowBits);
    } else {
      const uint32_t groups = gridDim.x >> (pass.column_bit - kRowBits);
      origin = block % groups << (pass.column_bit + kColumnBits) | block / groups << kRowBits;
    }
  }

  DEVICE uint32_t index(uint32_t row, uint32_t column) const {
    return origin | row << pass.row_bit | column << pass.column_bit;
  }

  // The tile's first node, in the tree above the cut or in the one below it.
  DEVICE uint32_t top_node(bool above) const {
    return (above ? pass.root | origin : origin % (1U << pass.tree_bits)) >> (pass.row_bit + kRowBits);
  }

  // A thread that handles whole elements takes the two of one quad, in two rows that are 32 apart. Its neighbours' lie
  // next to them. In a pass that twists, the lane 16 away has the rows 16 away.
  DEVICE uint32_t own_quad() const { return pass.column_bit == 0 ? threadIdx.x % 8 : threadIdx.x / 32; }
  DEVICE uint32_t own_row(uint32_t i) const {
    const uint32_t t = threadIdx.x;
    return 32 * i + (pass.column_bit == 0 ? (t & 16) + t / 32 * 2 + t / 8 % 2 : t % 32);
  }
  DEVICE uint32_t own_index(uint32_t i, uint32_t element) const { return index(own_row(i), own_quad() + 8 * element); }

  Pass pass;
  uint32_t origin;
};

// θ^j or θ^−j for a thread's two columns, where θ is the root of the subtree's first leaf. Two lanes compute one each.
struct Twist {
  template <bool kInverse>
  static DEVICE Twist of(const Position& at, Twiddles twiddles) {
    constexpr uint32_t kBits = Twiddles::kMaxLog2;  // Twiddle k is g^(k reversed).
    const uint32_t cut = at.pass.tree_bits, element = threadIdx.x / 16 % 2, index = at.own_index(0, element);
    const uint32_t first_leaf = (at.pass.root | index) >> cut << (cut - 1), j = index % (1U << (cut - kSharedLevels));
    const uint32_t exponent = reverse_bits(first_leaf, kBits) * (kInverse ? 0 - j : j);
    const Fr32 power = twiddle(twiddles, reverse_bits(exponent, kBits));
    const Words<8> own = select((exponent >> kBits & 1) != 0, (-power).words, power.words);
    Words<8> other;
#pragma unroll
    for (int i = 0; i < 8; ++i) other[i] = __shfl_xor_sync(~0U, own[i], 16);
    return {{{select(element == 0, own, other)}, {select(element == 0, other, own)}}};
  }

  Fr32 factor[2];
};

// The twist waits on chains of carries, and gains from a third block where shared memory has room for one.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int kTwistBlocks = 3;
#else
[[maybe_unused]] constexpr int kTwistBlocks = 2;
#endif

// A whole pass has six levels and no twist.
template <bool kInverse, bool kWhole>
__global__ void __launch_bounds__(kBlockThreads, kWhole ? 2 : kTwistBlocks)
    transform(Scalar* data, Pass pass, Twiddles twiddles, const TwiddleMatrix* matrices) {
  __shared__ Tile tile;
  const Position at(pass, blockIdx.x);
  const uint32_t warp = threadIdx.x / 32, lane = threadIdx.x % 32, levels = kWhole ? kRowBits : pass.levels;
  const bool twists = !kWhole && pass.twists;

  // A warp has every eighth row for the upper three levels, and eight neighbours for the lower three.
  Spread x[8];
  const auto row = [&](bool upper, uint32_t k) { return upper ? warp + 8 * k : 8 * warp + k; };
  const auto run = [&](bool upper) {
    const uint32_t own_levels = upper ? levels : levels - 3;
    const uint32_t top = at.top_node(pass.tree_bits == 0), node = upper ? top : 8 * top + warp;
    const uint32_t shared = twists && upper ? at.top_node(true) : node;
    const Words<3> first{{shared, 2 * shared, 4 * node}};
    own_levels >= 3 ? three_levels<kInverse>(x, first, 3, matrices)
                    : three_levels<kInverse>(x, first, own_levels, matrices);
#pragma unroll
    for (uint32_t k = 0; k < 8; ++k) tile.set(row(upper, k), lane, x[k]);
    __syncthreads();
  };
  const auto take = [&](bool upper) {
#pragma unroll
    for (uint32_t k = 0; k < 8; ++k) x[k] = tile.get(row(upper, k), lane);
  };
  const bool upper_first = !kInverse || levels <= 3;

  if (twists && !kInverse) {
    Fr32 values[2][2];
#pragma unroll
    for (uint32_t i = 0; i < 4; ++i) values[i / 2][i % 2] = {data[at.own_index(i / 2, i % 2)]};
    const Twist twist = Twist::of<false>(at, twiddles);
#pragma unroll
    for (uint32_t i = 0; i < 2; ++i) {
      const Words<8> a = (values[i][0] * twist.factor[0]).words, b = (values[i][1] * twist.factor[1]).words;
#pragma unroll
      for (int t = 0; t < 4; ++t) {
        tile.set(at.own_row(i), 4 * at.own_quad() + t, {{{{a[2 * t], a[2 * t + 1]}}, {{b[2 * t], b[2 * t + 1]}}}});
      }
    }
    __syncthreads();
    take(true);
  } else {
#pragma unroll
    for (uint32_t i = 0; i < 16; ++i) {
      const Scalar& element = data[at.index(row(upper_first, i / 2), lane / 4 + 8 * (i % 2))];
      const uint2 limb = load_pair(element, lane % 4);
      x[i / 2].limb[i % 2] = {{limb.x, limb.y, 0}};
    }
  }

  run(upper_first);
  if (levels > 3) take(kInverse), run(kInverse);

  const Twist twist = twists && kInverse ? Twist::of<true>(at, twiddles) : Twist{};
#pragma unroll
  for (uint32_t i = 0; i < 2; ++i) {
    Limb limbs[2][4];
#pragma unroll
    for (int t = 0; t < 4; ++t) {
      const Spread v = tile.get(at.own_row(i), 4 * at.own_quad() + t);
      limbs[0][t] = v.limb[0], limbs[1][t] = v.limb[1];
    }
#pragma unroll
    for (uint32_t e = 0; e < 2; ++e) {
      const Fr32 value = join(limbs[e]);
      data[at.own_index(i, e)] = (twists && kInverse ? value * twist.factor[e] : value).words;
    }
  }
}

__global__ void fill_matrices(Twiddles twiddles, TwiddleMatrix* matrices) {
  const uint32_t node = thread_index() / 32, lane = thread_index() % 32;
  if (node >= TwiddleMatrix::kCount) return;
  const MatrixShare share =
      MatrixShare::of(node < TwiddleMatrix::kTwiddles ? twiddle(twiddles, node) : -Fr32::one(), lane);
  for (int k = 0; k < 3; ++k) matrices[node].word[k][lane] = share.part[k];
}

// From the leaves up. The cut leaves whole passes above it where it can, and at most 15 levels below. The pass
// just below it has at least the shared levels.
std::vector<Pass> passes(uint32_t log2, Points points) {
  uint32_t cut = log2 - (log2 <= 21 ? kRowBits : 2 * kRowBits);
  if (cut % kRowBits == 1) ++cut;
  std::vector<Pass> list;
  for (uint32_t done = 0; done < log2; done += list.back().levels) {
    const uint32_t end = std::min(done + kRowBits, done < cut ? cut : log2);
    list.push_back({.row_bit = end - kRowBits,
                    .column_bit = done == 0 ? cut : 0,
                    .levels = end - done,
                    .tree_bits = done < cut ? cut : 0,
                    .root = uint32_t(points) << log2,
                    .twists = end == cut});
  }
  return list;
}

template <bool kInverse>
void run_passes(cudaStream_t stream, Scalar* data, uint32_t log2, Points points, Twiddles twiddles,
                const TwiddleMatrix* matrices) {
  std::vector<Pass> list = passes(log2, points);
  if (!kInverse) std::reverse(list.begin(), list.end());
  for (const Pass& pass : list) {
    const uint64_t threads = uint64_t{kBlockThreads} << (log2 - kRowBits - kColumnBits);
    if (pass.levels == kRowBits && !pass.twists) {
      launch<transform<kInverse, true>>(threads, stream, data, pass, twiddles, matrices);
    } else {
      launch<transform<kInverse, false>>(threads, stream, data, pass, twiddles, matrices);
    }
  }
}

}  // namespace

void make_twiddle_matrices(cudaStream_t stream, Twiddles twiddles, TwiddleMatrix* matrices) {
  launch<fill_matrices>(32 * TwiddleMatrix::kCount, stream, twiddles, matrices);
}

void evaluate(cudaStream_t stream, Scalar* data, uint32_t log2, Points points, Twiddles twiddles,
              const TwiddleMatrix* matrices) {
  run_passes<false>(stream, data, log2, points, twiddles, matrices);
}

void interpolate(cudaStream_t stream, Scalar* data, uint32_t log2, Points points, Twiddles twiddles,
                 const TwiddleMatrix* matrices) {
  run_passes<true>(stream, data, log2, points, twiddles, matrices);
}

}  // namespace filprove::cuda
