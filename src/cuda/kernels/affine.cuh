// An affine addition is
//
//   λ = (y2 − y1)/(x2 − x1)     x3 = λ² − x1 − x2     y3 = λ·(x1 − x3) − y1
//
// and Montgomery's trick makes its division three multiplications and a small share of one inversion. That is 5
// multiplications and a squaring, where XYZZ takes 8 and 2; but the sums live in memory, and an addition moves about
// 500 bytes.
//
// A team of threads has a few dozen slices, and in each round adds the next entry to each. It holds the inverse of the
// product of their denominators, and peels them off one by one. In the same pass it multiplies up the next round's
// denominators, so the rounds go through the slices in turn forwards and backwards. Between two rounds, a small kernel
// inverts the teams' products.
//
// A denominator is never zero, and depends on the addend only through its x. So no case spoils the shared product:
//
//   x1 ≠ x2              x2 − x1     the formulas above
//   x1 = x2, y1 = y2     2·y1        the same, with λ = 3·x1²/(2·y1)
//   x1 = x2, y1 = −y2    2·y1        infinity
//   either is infinity   any, or 1   the other
//   a new run begins     any         the addend; the sum so far goes to `ended`
#pragma once

#include "cuda/arith/curve.cuh"
#include "cuda/kernels/affine.hpp"
#include "cuda/kernels/launch.cuh"
#include "groth16/windows.hpp"

namespace filprove::cuda {
namespace affine {

// A step is an entry's point, with Entries::kNegate and these.
inline constexpr uint32_t kNewRun = 1U << 30, kNoPoint = 1U << 29, kIndexMask = kNoPoint - 1;
static_assert(groth16::kMaxSortEntries <= kNoPoint);

inline constexpr uint32_t kTotalsPerInversion = 8;

template <int D>
struct SliceState {
  DEVICE SliceState(SliceStates* all, uint32_t slice)
      : states(all + slice / (32 / D)), lane(slice % (32 / D) * D + Team<D>::member()) {}

  DEVICE Field<D> get(SliceStates::Part part) const {
    Field<D> value;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const Words<4> piece = states->piece[part][i][lane];
#pragma unroll
      for (int j = 0; j < 4; ++j) value.words[4 * i + j] = piece[j];
    }
    return value;
  }

  DEVICE void set(SliceStates::Part part, const Field<D>& value) const {
#pragma unroll
    for (int i = 0; i < 3; ++i) states->piece[part][i][lane] = slice<4>(value.words, 4 * i);
  }

  DEVICE AffinePoint<D> sum() const { return {get(SliceStates::kX), get(SliceStates::kY)}; }

  SliceStates* states;
  uint32_t lane;
};

// A block turns one group's entries into steps, round by round.
template <int D>
__global__ void __launch_bounds__(kBlockThreads) arrange(const __grid_constant__ AffineSlices<D> slices) {
  __shared__ uint32_t steps[kAffineGroup][kLongestAffineSlice + 1];
  const uint32_t size = kAffineGroup * slices.length, begin = blockIdx.x * size,
                 length_bits = 31 - __clz(int(slices.length));
  const auto key_at = [&](uint32_t i) { return slices.sorted.keys[min(i, slices.entries - 1)]; };

  for (uint32_t i = threadIdx.x; i < size; i += kBlockThreads) {
    const uint32_t slice = i >> length_bits, round = i & (slices.length - 1);
    const uint32_t key = key_at(begin + i), before = round == 0 ? 0 : key_at(begin + i - 1);
    const uint32_t point = key != 0 && begin + i < slices.entries ? slices.sorted.points[begin + i] : kNoPoint;
    steps[slice][round] = before != 0 && before != key ? point | kNewRun : point;
    if (round + 1 == slices.length) slices.last_keys[blockIdx.x * kAffineGroup + slice] = key;
  }
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < size; i += kBlockThreads) {
    slices.sorted.points[begin + i] = steps[i % kAffineGroup][i / kAffineGroup];
  }

  if (threadIdx.x != 0 || (begin != 0 && key_at(begin - 1) != 0)) return;
  if (key_at(begin + size - 1) != 0) {
    *slices.first_used = blockIdx.x * kAffineGroup;
  } else if (begin + size >= slices.entries) {
    *slices.first_used = slices.count;
  }
}

// `y1()` is called only if the two x are equal.
template <class F, class Y>
DEVICE F denominator(const F& x1, const F& x2, const Y& y1) {
  F divisor = x2 - x1;
  if (divisor.is_zero()) [[unlikely]] {
    divisor = y1();
    divisor = divisor.is_zero() ? F::one() : divisor + divisor;
  }
  return divisor;
}

// An addition as x3 = λ² − x_total and y3 = λ·(x1 − x3) − y1, where λ is `rise` over the denominator. With no rise,
// those give any point.
template <int D>
struct Chord {
  Field<D> x1, y1, x_total, rise;

  static DEVICE Chord through(const AffinePoint<D>& sum, const AffinePoint<D>& addend, uint32_t step) {
    Chord chord{sum.x, sum.y, sum.x + addend.x, addend.y - sum.y};
    const bool keeps_sum = (step & kNewRun) == 0 && ((step & kNoPoint) != 0 || addend.is_infinity());
    if (keeps_sum || (step & kNewRun) != 0 || sum.is_infinity()) {
      chord.settle(keeps_sum ? sum : addend);
    } else if ((addend.x - sum.x).is_zero()) [[unlikely]] {
      if (chord.rise.is_zero()) {
        const Field<D> xx = squared(sum.x);
        chord.rise = xx + xx + xx;
      } else {
        chord.settle({});
      }
    }
    return chord;
  }

  DEVICE void settle(AffinePoint<D> result) { y1 = -result.y, x_total = -result.x, rise = {}; }
};

// The slices of one team, in the order of one round.
template <int D>
struct Walk {
  DEVICE Walk(const AffineSlices<D>& all, uint32_t team, uint32_t its_round) : slices(all), round(its_round) {
    slice = *slices.first_used + team;
    left = slice < slices.count ? (slices.count - 1 - slice) / slices.teams + 1 : 0;
    if (round % 2 == 1) slice += (left - 1) * slices.teams;
  }

  // The slice after this one; this one again at the end, so that it is safe to read ahead.
  DEVICE uint32_t next() const {
    return left <= 1 ? slice : round % 2 == 0 ? slice + slices.teams : slice - slices.teams;
  }
  DEVICE void advance() { slice = next(), --left; }

  DEVICE uint32_t step(uint32_t of_slice, uint32_t of_round) const {
    const uint32_t lane = of_slice % kAffineGroup;
    return slices.sorted
        .points[(of_slice - lane) * slices.length + min(of_round, slices.length - 1) * kAffineGroup + lane];
  }

  DEVICE const StoredAffine<D>& point(uint32_t of_step) const { return slices.points[of_step & kIndexMask]; }

  const AffineSlices<D>& slices;
  uint32_t round, slice, left;
};

// Each slice's sum is its first entry.
template <int D>
__global__ void __launch_bounds__(kAffineThreads)
    first_round(const __grid_constant__ AffineSlices<D> slices, uint32_t first_team) {
  const uint32_t team = first_team + Team<D>::index();
  Field<D> product = Field<D>::one();
#pragma unroll 1
  for (Walk<D> walk(slices, team, 0); walk.left != 0; walk.advance()) {
    const SliceState<D> state(slices.states, walk.slice);
    const uint32_t step = walk.step(walk.slice, 0);
    const Field<D> next_x = load(walk.point(walk.step(walk.slice, 1)).x);
    const auto sum = (step & kNoPoint) != 0 ? AffinePoint<D>{}
                                            : AffinePoint<D>::load(walk.point(step), (step & Entries::kNegate) != 0);
    state.set(SliceStates::kX, sum.x), state.set(SliceStates::kY, sum.y), state.set(SliceStates::kPrefix, product);
    product = product * denominator(sum.x, next_x, [&] { return sum.y; });
  }
  store(slices.totals[team], product.words);
}

// A call waits for every load that is under way, so G1's products are inlined. G2's would crowd the instruction cache,
// and it hides its loads behind a fourth block instead.
DEVICE Fp times(const Fp& a, const Fp& b) { return Fp::product(a, b); }
DEVICE Fp2 times(const Fp2& a, const Fp2& b) { return a * b; }

// So few warps cannot hide the memory's latency from a scheduler, so each value is asked for a product before its use.
template <int D>
__global__ void __launch_bounds__(kAffineThreads, D == 1 ? 3 : 4)
    add_round(const __grid_constant__ AffineSlices<D> slices, uint32_t first_team, uint32_t round) {
  using F = Field<D>;
  const uint32_t team = first_team + Team<D>::index();
  Walk<D> walk(slices, team, round);
  if (walk.left == 0) return store(slices.totals[team], F::one().words);

  F inverse_so_far = load(slices.totals[team]), product = F::one();
  SliceState<D> state(slices.states, walk.slice);
  uint32_t step = walk.step(walk.slice, round);
  F x1 = state.get(SliceStates::kX), x2 = load(walk.point(step).x), prefix = state.get(SliceStates::kPrefix);
#pragma unroll 1
  for (; walk.left != 0; walk.advance()) {
    const uint32_t later_step = walk.step(walk.slice, round + 1), next_step = walk.step(walk.next(), round);
    const uint32_t ended_key = (step & kNewRun) != 0 ? slices.sorted.keys[walk.slice * slices.length + round - 1] : 0;
    const F over_divisor = times(inverse_so_far, prefix);

    const F y1 = state.get(SliceStates::kY), y2 = load(walk.point(step).y);
    inverse_so_far = times(inverse_so_far, denominator(x1, x2, [&] { return y1; }));

    const AffinePoint<D> sum{x1, y1}, addend{x2, {select((step & Entries::kNegate) != 0, (-y2).words, y2.words)}};
    if (ended_key != 0) sum.store(slices.ended[ended_key - 1]);
    const Chord<D> chord = Chord<D>::through(sum, addend, step);
    const F slope = times(chord.rise, over_divisor);
    const F x3 = squared(slope) - chord.x_total;

    const F later_x = load(walk.point(later_step).x);
    const F y3 = times(slope, chord.x1 - x3) - chord.y1;
    state.set(SliceStates::kX, x3), state.set(SliceStates::kY, y3), state.set(SliceStates::kPrefix, product);
    const F later_divisor = denominator(x3, later_x, [&] { return y3; });

    state = {slices.states, walk.next()}, step = next_step;
    x1 = state.get(SliceStates::kX), x2 = load(walk.point(step).x), prefix = state.get(SliceStates::kPrefix);
    if (round + 1 != slices.length) product = times(product, later_divisor);
  }
  store(slices.totals[team], product.words);
}

// A team inverts a few totals together. `before` is room for as many.
template <int D>
__global__ void __launch_bounds__(kAffineThreads)
    invert(Coordinate<D>* totals, Coordinate<D>* before, uint32_t count, uint32_t teams) {
  uint32_t i = Team<D>::index();
  if (i >= teams) return;
  Field<D> product = Field<D>::one();
#pragma unroll 1
  for (; i < count; i += teams) {
    store(before[i], product.words);
    product = product * load(totals[i]);
  }
  product = inverse(product);
#pragma unroll 1
  while (i >= teams) {
    i -= teams;
    const Field<D> total = load(totals[i]);
    store(totals[i], (product * load(before[i])).words);
    product = product * total;
  }
}

}  // namespace affine

template <int D>
void AffineRounds<D>::arrange(cudaStream_t stream, const AffineSlices<D>& slices) {
  launch_grid<affine::arrange<D>>(dim3(slices.count / kAffineGroup), kBlockThreads, stream, slices);
}

template <int D>
void AffineRounds<D>::run(cudaStream_t stream, const AffineSlices<D>& slices, TeamRange teams, uint32_t round) {
  using namespace affine;
  if (round == 0) return launch<first_round<D>, kAffineThreads>(D * teams.count, stream, slices, teams.first);
  Coordinate<D>* totals = slices.totals + teams.first;
  const auto inverting = uint32_t(ceil_div(teams.count, kTotalsPerInversion));
  launch<invert<D>, kAffineThreads>(D * inverting, stream, totals, totals + slices.teams, teams.count, inverting);
  launch<add_round<D>, kAffineThreads>(D * teams.count, stream, slices, teams.first, round);
}

}  // namespace filprove::cuda
