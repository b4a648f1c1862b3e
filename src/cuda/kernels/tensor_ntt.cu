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
// the twist's are bound by memory. Where one transform ends and the next begins, at the root or at the leaves, both
// have the same tiles, and one kernel does both passes.
//
// The inverse needs no matrices of its own: 1/w is −w', for the twiddle w' that mirrors w within its level.
#include <algorithm>
#include <vector>

#include "cuda/arith/bits.cuh"
#include "cuda/arith/spread.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/ntt_shared.cuh"
#include "cuda/kernels/tensor_ntt.hpp"

namespace filprove::cuda {
namespace {

constexpr uint32_t kRowBits = 6, kColumnBits = 4, kRows = 1U << kRowBits, kSharedLevels = 2;
static_assert(kBlockThreads / 32 * 8 == kRows);

// A tile's rows and columns are two runs of index bits. A pass does the levels of the highest `levels` row bits.
struct Pass {
  uint32_t row_bit, column_bit, levels;
  uint32_t tree_bits;  // the index bits from here on tell subtrees apart, not nodes
  uint32_t node_bits;  // how many lie between the rows and those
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

DEVICE Tile& shared_tile() {
  __shared__ Tile tile;
  return tile;
}

DEVICE uint2 load_pair(const Scalar& element, uint32_t t) { return reinterpret_cast<const uint2*>(&element)[t]; }

DEVICE uint32_t insert_zeros(uint32_t i, uint32_t at, uint32_t bits) { return i >> at << (at + bits) | i % (1U << at); }

template <bool kInverse>
DEVICE MatrixShare matrix_of(const TwiddleMatrix* matrices, uint32_t node) {
  if (kInverse) node = node == 0 ? TwiddleMatrix::kTwiddles : node ^ (0x7fffffffU >> __clz(int(node)));
  const TwiddleMatrix& matrix = matrices[node];
  const uint32_t lane = threadIdx.x % 32;
  return {{matrix.word[0][lane], matrix.word[1][lane], matrix.word[2][lane]}};
}

template <bool kInverse, uint32_t kDepth>
DEVICE void one_level(Spread (&x)[8], uint32_t first_node, const TwiddleMatrix* matrices) {
  constexpr uint32_t kHalf = 4 >> kDepth;
#pragma unroll
  for (uint32_t node = 0; node < 1U << kDepth; ++node) {
    const MatrixShare w = matrix_of<kInverse>(matrices, first_node + node);
#pragma unroll
    for (uint32_t k = 0; k < kHalf; ++k) {
      Spread &u = x[2 * kHalf * node + k], &v = x[2 * kHalf * node + k + kHalf];
      if (kInverse) {
        const Spread difference = v - u;
        u = u + v;
        v = difference * w;
      } else {
        const Spread product = v * w;
        v = u - product;
        u = u + product;
      }
    }
  }
}

// Up to three levels on a warp's eight rows. `first[depth]` is the first node of each.
template <bool kInverse>
DEVICE void three_levels(Spread (&x)[8], const Words<3>& first, uint32_t levels, const TwiddleMatrix* matrices) {
  if (!kInverse) one_level<false, 0>(x, first[0], matrices);
  if (kInverse && levels > 2) one_level<true, 2>(x, first[2], matrices);
  if (levels > 1) one_level<kInverse, 1>(x, first[1], matrices);
  if (!kInverse && levels > 2) one_level<false, 2>(x, first[2], matrices);
  if (kInverse) one_level<true, 0>(x, first[0], matrices);
}

// Every result of an evaluation's levels is one of the first rows, plus or minus products.
DEVICE void add_room(Spread (&x)[8], uint32_t levels) {
  const Spread zero = spread_zero(threadIdx.x % 4);
  x[0] = x[0] + zero;
  if (levels < 3) x[1] = x[1] + zero;
  if (levels < 2) x[2] = x[2] + zero, x[3] = x[3] + zero;
}

// Where a block's tile lies. Blocks with the same twiddles are neighbours, and so find them in the cache.
struct Position {
  DEVICE Position(Pass its_pass, uint32_t block) : pass(its_pass) {
    const uint32_t node_blocks = gridDim.x >> pass.node_bits, other = block & (node_blocks - 1);
    origin = block >> (31 - __clz(int(node_blocks))) << (pass.row_bit + kRowBits);
    origin |= pass.column_bit == 0 ? insert_zeros(other << kColumnBits, pass.row_bit, kRowBits + pass.node_bits)
                                   : other << (pass.column_bit + kColumnBits);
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

// The passes of 2^27 elements are whole ones, with six levels and no twist, and a twist with three levels.
enum class Shape { whole, short_twist, any };

Shape shape_of(Pass pass) {
  if (pass.levels == (pass.twists ? 3 : kRowBits)) return pass.twists ? Shape::short_twist : Shape::whole;
  return Shape::any;
}

// One block's work on its tile. A warp has every eighth row for the upper three levels, and eight neighbours for the
// lower three.
template <Shape kShape>
class TileWork {
 public:
  DEVICE TileWork(Pass pass, const TwiddleMatrix* matrices)
      : at(pass, blockIdx.x),
        levels(kShape == Shape::any     ? pass.levels
               : kShape == Shape::whole ? kRowBits
                                        : 3),
        twists(kShape == Shape::any ? pass.twists : kShape == Shape::short_twist),
        tile_(shared_tile()),
        matrices_(matrices) {}

  // Into the warp's rows.
  template <bool kCoded = false>
  DEVICE void load(const Vector& vector, bool upper) {
#pragma unroll
    for (uint32_t i = 0; i < 16; ++i) {
      const uint32_t index = at.index(row(upper, i / 2), lane() / 4 + 8 * (i % 2));
      const uint2 limb = load_pair(kCoded ? vector.coded(index) : vector.data[index], lane() % 4);
      x_[i / 2].limb[i % 2] = {{limb.x, limb.y, 0}};
    }
  }

  template <bool kInverse>
  DEVICE void run(bool upper) {
    const uint32_t own_levels = upper ? levels : levels - 3;
    const uint32_t top = at.top_node(at.pass.tree_bits == 0), node = upper ? top : 8 * top + threadIdx.x / 32;
    const uint32_t shared = twists && upper ? at.top_node(true) : node;
    const Words<3> first{{shared, 2 * shared, 4 * node}};
    if (!kInverse && upper) add_room(x_, levels);
    own_levels >= 3 ? three_levels<kInverse>(x_, first, 3, matrices_)
                    : three_levels<kInverse>(x_, first, own_levels, matrices_);
  }

  // From the warp's rows to the tile, and back.
  DEVICE void put(bool upper) const {
#pragma unroll
    for (uint32_t k = 0; k < 8; ++k) tile_.set(row(upper, k), lane(), x_[k]);
    __syncthreads();
  }
  DEVICE void take(bool upper) {
#pragma unroll
    for (uint32_t k = 0; k < 8; ++k) x_[k] = tile_.get(row(upper, k), lane());
  }

  // All the levels, from the rows that the warp has to the tile.
  template <bool kInverse>
  DEVICE void run_all() {
    const bool upper = begins_with_upper<kInverse>();
    run<kInverse>(upper), put(upper);
    if (levels > 3) take(kInverse), run<kInverse>(kInverse), put(kInverse);
  }
  template <bool kInverse>
  DEVICE bool begins_with_upper() const {
    return !kInverse || levels <= 3;
  }

  // The thread's whole elements in one of its two rows of the tile.
  DEVICE void get_own(uint32_t i, Fr32 (&values)[2]) const {
    Limb limbs[2][4];
#pragma unroll
    for (int t = 0; t < 4; ++t) {
      const Spread v = tile_.get(at.own_row(i), 4 * at.own_quad() + t);
      limbs[0][t] = v.limb[0], limbs[1][t] = v.limb[1];
    }
    values[0] = join(limbs[0]), values[1] = join(limbs[1]);
  }
  DEVICE void set_own(uint32_t i, const Words<8>& a, const Words<8>& b) const {
#pragma unroll
    for (int t = 0; t < 4; ++t) {
      tile_.set(at.own_row(i), 4 * at.own_quad() + t, {{{{a[2 * t], a[2 * t + 1]}}, {{b[2 * t], b[2 * t + 1]}}}});
    }
  }

  // From the tile. `last` gets each element and its column.
  template <class Last>
  DEVICE void store(Scalar* data, const Last& last) const {
#pragma unroll
    for (uint32_t i = 0; i < 2; ++i) {
      Fr32 values[2];
      get_own(i, values);
#pragma unroll
      for (uint32_t e = 0; e < 2; ++e) data[at.own_index(i, e)] = last(values[e], e).words;
    }
  }
  DEVICE void store(Scalar* data) const {
    store(data, [](const Fr32& value, uint32_t) { return value; });
  }

  Position at;
  const uint32_t levels;
  const bool twists;

 private:
  static DEVICE uint32_t lane() { return threadIdx.x % 32; }
  static DEVICE uint32_t row(bool upper, uint32_t k) {
    return upper ? threadIdx.x / 32 + 8 * k : 8 * (threadIdx.x / 32) + k;
  }

  Tile& tile_;
  const TwiddleMatrix* matrices_;
  Spread x_[8];
};

// The twist waits on chains of carries, and so gains by more warps.
template <bool kInverse, Shape kShape, bool kCoded>
__global__ void __launch_bounds__(kBlockThreads, kShape == Shape::short_twist ? 2 + kSpareBlocks : 2)
    transform_tile(Vector vector, Pass pass, Twiddles twiddles, const TwiddleMatrix* matrices) {
  TileWork<kShape> work(pass, matrices);
  if (work.twists && !kInverse) {
    Fr32 values[2][2];
#pragma unroll
    for (uint32_t i = 0; i < 4; ++i) values[i / 2][i % 2] = {vector.data[work.at.own_index(i / 2, i % 2)]};
    const Twist twist = Twist::of<false>(work.at, twiddles);
#pragma unroll 1  // Four products at once have more carries than there are predicates.
    for (uint32_t i = 0; i < 2; ++i, values[0][0] = values[1][0], values[0][1] = values[1][1]) {
      work.set_own(i, (values[0][0] * twist.factor[0]).words, (values[0][1] * twist.factor[1]).words);
    }
    __syncthreads();
    work.take(true);
  } else {
    work.template load<kCoded>(vector, work.template begins_with_upper<kInverse>());
  }
  work.template run_all<kInverse>();

  const bool untwists = work.twists && kInverse;
  const Twist twist = untwists ? Twist::of<true>(work.at, twiddles) : Twist{};
  work.store(vector.data, [&](const Fr32& value, uint32_t e) { return untwists ? value * twist.factor[e] : value; });
}

// The second parts of the next two kernels. They are calls, or the first parts' addresses would be kept for them, and
// spill.
template <Shape kShape>
OUTLINED void end_evaluation(Scalar* data, Pass pass, const TwiddleMatrix* matrices) {
  TileWork<kShape> work(pass, matrices);
  work.take(false), work.template run<false>(false), work.put(false);
  work.store(data);
}

OUTLINED void begin_interpolation(Scalar* data, Pass pass, const TwiddleMatrix* matrices) {
  TileWork<Shape::whole> work(pass, matrices);
  work.take(false), work.run_all<true>();
  work.store(data);
}

// An interpolation's last pass, and the first of an evaluation from another root. Such a pass has over three levels.
template <Shape kShape>
__global__ void __launch_bounds__(kBlockThreads, 2)
    turn_at_root(Vector vector, Pass pass, uint32_t next_root, const TwiddleMatrix* matrices) {
  TileWork<kShape> work(pass, matrices);
  work.load(vector, false);
  work.template run<true>(false), work.put(false), work.take(true), work.template run<true>(true);
  work.at.pass.root = next_root;
  work.template run<false>(true), work.put(true);
  end_evaluation<kShape>(vector.data, work.at.pass, matrices);
}

// An evaluation's last pass, its factors, and the first pass of an interpolation.
__global__ void __launch_bounds__(kBlockThreads, 2)
    turn_at_leaves(Vector vector, Pass pass, const TwiddleMatrix* matrices) {
  TileWork<Shape::whole> work(pass, matrices);
  work.load(vector, true);
  work.run_all<false>();
#pragma unroll 1
  for (uint32_t i = 0; i < 2; ++i) {
    Fr32 values[2];
    work.get_own(i, values);
    work.set_own(i, vector.times_factor(values[0], work.at.own_index(i, 0)).words,
                 vector.times_factor(values[1], work.at.own_index(i, 1)).words);
  }
  __syncthreads();
  begin_interpolation(vector.data, pass, matrices);
}

__global__ void fill_matrices(Twiddles twiddles, Scalar over_minus_255, TwiddleMatrix* matrices) {
  const uint32_t node = thread_index() / 32, lane = thread_index() % 32;
  if (node >= TwiddleMatrix::kCount) return;
  const MatrixShare share =
      MatrixShare::of(node < TwiddleMatrix::kTwiddles ? twiddle(twiddles, node) : -Fr32::one(), {over_minus_255}, lane);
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
                    .node_bits = (done < cut ? cut : log2) - end,
                    .root = uint32_t(points) << log2,
                    .twists = end == cut});
  }
  return list;
}

// A first pass never twists, and an interpolation's is whole.
template <bool kInverse>
void launch_pass(uint64_t threads, cudaStream_t stream, Vector vector, Pass pass, Twiddles twiddles,
                 const TwiddleMatrix* matrices) {
  using enum Shape;
  const Shape shape = shape_of(pass);
  if (vector.small.codes != nullptr && shape == whole) {
    launch<transform_tile<kInverse, whole, true>>(threads, stream, vector, pass, twiddles, matrices);
  } else if (vector.small.codes != nullptr) {
    launch<transform_tile<false, any, true>>(threads, stream, vector, pass, twiddles, matrices);
  } else if (shape == whole) {
    launch<transform_tile<kInverse, whole, false>>(threads, stream, vector, pass, twiddles, matrices);
  } else if (shape == short_twist) {
    launch<transform_tile<kInverse, short_twist, false>>(threads, stream, vector, pass, twiddles, matrices);
  } else {
    launch<transform_tile<kInverse, any, false>>(threads, stream, vector, pass, twiddles, matrices);
  }
}

}  // namespace

void make_twiddle_matrices(cudaStream_t stream, Twiddles twiddles, const Scalar& over_minus_255,
                           TwiddleMatrix* matrices) {
  launch<fill_matrices>(32 * TwiddleMatrix::kCount, stream, twiddles, over_minus_255, matrices);
}

void transform(cudaStream_t stream, const Route& route, Twiddles twiddles, const TwiddleMatrix* matrices) {
  const uint64_t threads = uint64_t{kBlockThreads} << (route.log2 - kRowBits - kColumnBits);
  Vector vector{route.data, route.log2, route.small};
  for (auto leg = route.legs.begin(); leg != route.legs.end(); ++leg) {
    std::vector<Pass> list = passes(route.log2, leg->points);
    if (!leg->is_inverse) std::reverse(list.begin(), list.end());
    vector.factors = leg->factors;
    for (size_t i = leg == route.legs.begin() ? 0 : 1; i < list.size(); ++i, vector.small = {}) {
      if (i + 1 < list.size() || leg + 1 == route.legs.end()) {
        (leg->is_inverse ? launch_pass<true> : launch_pass<false>)(threads, stream, vector, list[i], twiddles,
                                                                   matrices);
      } else if (leg->is_inverse) {
        const uint32_t next_root = uint32_t(leg[1].points) << route.log2;
        shape_of(list[i]) == Shape::whole
            ? launch<turn_at_root<Shape::whole>>(threads, stream, vector, list[i], next_root, matrices)
            : launch<turn_at_root<Shape::any>>(threads, stream, vector, list[i], next_root, matrices);
      } else {
        launch<turn_at_leaves>(threads, stream, vector, list[i], matrices);
      }
    }
  }
}

}  // namespace filprove::cuda
