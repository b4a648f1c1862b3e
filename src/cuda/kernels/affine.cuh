// An affine addition is
//
//   λ = (y2 − y1)/(x2 − x1)     x3 = λ² − x1 − x2     y3 = λ·(x1 − x3) − y1
//
// and Montgomery's trick makes its division three multiplications and a small share of one inversion. That is 5
// multiplications and a squaring, where XYZZ takes 8 and 2; but the sums live in memory, and an addition moves about
// 500 bytes.
//
// A team of threads has a few dozen slices, and in each round adds the next entry to each that has one. It holds the
// inverse of the product of their denominators, and peels them off one by one. In the same pass it multiplies up the
// next round's denominators, so the rounds go through the slices in turn forwards and backwards. Between two rounds, a
// small kernel inverts the teams' products.
//
// A denominator is never zero, and depends on the addend only through its x. So no case spoils the shared product:
//
//   x1 ≠ x2              x2 − x1     the formulas above
//   x1 = x2, y1 = y2     2·y1        the same, with λ = 3·x1²/(2·y1)
//   x1 = x2, y1 = −y2    2·y1        infinity
//   either is infinity   any, or 1   the other
#pragma once

#include "cuda/arith/curve.cuh"
#include "cuda/kernels/affine.hpp"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {

template <int D>
DEVICE AffinePoint<D> addend(const Addends<D>& addends, uint32_t entry) {
  return AffinePoint<D>::load(addends.x(entry), addends.y(entry), (entry & kNegate) != 0);
}

namespace affine {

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

  DEVICE void set(const AffinePoint<D>& sum, const Field<D>& prefix) const {
    set(SliceStates::kX, sum.x), set(SliceStates::kY, sum.y), set(SliceStates::kPrefix, prefix);
  }

  SliceStates* states;
  uint32_t lane;
};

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

  static DEVICE Chord through(const AffinePoint<D>& sum, const AffinePoint<D>& addend) {
    Chord chord{sum.x, sum.y, sum.x + addend.x, addend.y - sum.y};
    const bool keeps_sum = addend.is_infinity();
    if (keeps_sum || sum.is_infinity()) [[unlikely]] {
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
struct Walk {
  DEVICE Walk(uint32_t team, uint32_t teams, Round round)
      : slice(team), left((round.slices - 1 - team) / teams + 1), stride(teams) {
    if (round.number % 2 == 1) slice += (left - 1) * teams, stride = 0 - teams;
  }

  // The slice after this one; this one again at the end, so that it is safe to read ahead.
  DEVICE uint32_t next() const { return left <= 1 ? slice : slice + stride; }
  DEVICE void advance() { slice += stride, --left; }

  uint32_t slice, left, stride;
};

template <int D>
DEVICE StoredAffine<D>& home(const Wave<D>& wave, uint32_t slice) {
  return slice < wave.extras ? wave.extra_sums[slice] : wave.buckets[wave.slices[slice].bucket];
}

// Each slice's sum is its first operand. The others are laid out round by round, so that a warp reads them in one
// piece.
template <int D>
__global__ void __launch_bounds__(kAffineThreads, 4)
    first_round(const __grid_constant__ Wave<D> wave, uint32_t first_team, Round round) {
  const uint32_t team = first_team + Team<D>::index();
  if (team >= min(wave.teams, round.slices)) return;
  Field<D> product = Field<D>::one();
#pragma unroll 1
  for (Walk walk(team, wave.teams, round); walk.left != 0; walk.advance()) {
    const Slice slice = wave.slices[walk.slice];
    const auto sum = wave.continues && walk.slice >= wave.extras ? AffinePoint<D>::load(wave.buckets[slice.bucket])
                                                                 : addend(wave.addends, wave.entries[slice.begin]);
    if (slice.length == 1) {
      sum.store(home(wave, walk.slice));
      continue;
    }
    const Field<D> next_x = load(wave.addends.x(wave.entries[slice.begin + 1]));
#pragma unroll 8
    for (uint32_t j = 1 + Team<D>::member(); j < slice.length; j += D) {
      wave.step(walk.slice, j) = __ldg(&wave.entries[slice.begin + j]);
    }
    SliceState<D>(wave.states, walk.slice).set(sum, product);
    product = product * denominator(sum.x, next_x, [&] { return sum.y; });
  }
  store(wave.totals[team], product.words);
}

// A call waits for every load that is under way, so G1's products are inlined. G2's would crowd the instruction cache,
// and it hides its loads behind more blocks instead.
DEVICE Fp times(const Fp& a, const Fp& b) { return Fp::product(a, b); }
DEVICE Fp2 times(const Fp2& a, const Fp2& b) { return a * b; }

// So few warps cannot hide the memory's latency from a scheduler, so each value is asked for a product before its use.
template <int D>
__global__ void __launch_bounds__(kAffineThreads, D == 1 ? 3 : 2 + 2 * kSpareBlocks)
    add_round(const __grid_constant__ Wave<D> wave, uint32_t first_team, Round round) {
  using F = Field<D>;
  const uint32_t team = first_team + Team<D>::index();
  if (team >= min(wave.teams, round.slices)) return;
  Walk walk(team, wave.teams, round);

  F inverse_so_far = load(wave.totals[team]), product = F::one();
  SliceState<D> state(wave.states, walk.slice);
  uint32_t step = wave.step(walk.slice, round.number);
  F x1 = state.get(SliceStates::kX), x2 = load(wave.addends.x(step)), prefix = state.get(SliceStates::kPrefix);
#pragma unroll 1
  for (; walk.left != 0; walk.advance()) {
    const bool goes_on = walk.slice < round.later_slices;
    const uint32_t later_step = goes_on ? wave.step(walk.slice, round.number + 1) : step;
    const uint32_t next_step = wave.step(walk.next(), round.number);
    const F over_divisor = times(inverse_so_far, prefix);

    const F y1 = state.get(SliceStates::kY), y2 = load(wave.addends.y(step));
    inverse_so_far = times(inverse_so_far, denominator(x1, x2, [&] { return y1; }));

    const AffinePoint<D> addend{x2, {select((step & kNegate) != 0, (-y2).words, y2.words)}};
    const Chord<D> chord = Chord<D>::through({x1, y1}, addend);
    const F slope = times(chord.rise, over_divisor);
    const F x3 = squared(slope) - chord.x_total;

    const F later_x = load(wave.addends.x(later_step));
    StoredAffine<D>* end = goes_on ? nullptr : &home(wave, walk.slice);
    const AffinePoint<D> sum{x3, times(slope, chord.x1 - x3) - chord.y1};
    goes_on ? state.set(sum, product) : sum.store(*end);
    const F later_divisor = denominator(x3, later_x, [&] { return sum.y; });

    state = {wave.states, walk.next()}, step = next_step;
    x1 = state.get(SliceStates::kX), x2 = load(wave.addends.x(step)), prefix = state.get(SliceStates::kPrefix);
    if (goes_on) product = times(product, later_divisor);
  }
  store(wave.totals[team], product.words);
}

// The last rounds have too few slices to share their inversions. So each of those is finished in XYZZ, and has one.
template <int D>
__global__ void __launch_bounds__(kAffineThreads)
    last_rounds(const __grid_constant__ Wave<D> wave, uint32_t first_team, Round round) {
  const uint32_t slice = first_team + Team<D>::index();
  if (slice >= round.slices) return;
  const SliceState<D> state(wave.states, slice);
  XyzzPoint<D> sum{};
#pragma unroll 1
  for (uint32_t j = round.number - 1, length = wave.slices[slice].length; j < length; ++j) {
    sum += j < round.number ? AffinePoint<D>{state.get(SliceStates::kX), state.get(SliceStates::kY)}
                            : addend(wave.addends, wave.step(slice, j));
  }
  sum.affine().store(home(wave, slice));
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
void Wave<D>::run(cudaStream_t stream, TeamRange some, Round round) const {
  using namespace affine;
  if (round.number == 0)
    return launch<first_round<D>, kAffineThreads>(D * some.count, stream, *this, some.first, round);
  const auto inverting = uint32_t(ceil_div(some.count, kTotalsPerInversion));
  launch<invert<D>, kAffineThreads>(D * inverting, stream, totals + some.first, totals + teams + some.first, some.count,
                                    inverting);
  launch<add_round<D>, kAffineThreads>(D * some.count, stream, *this, some.first, round);
}

template <int D>
void Wave<D>::finish(cudaStream_t stream, TeamRange some, Round round) const {
  launch<affine::last_rounds<D>, kAffineThreads>(D * some.count, stream, *this, some.first, round);
}

}  // namespace filprove::cuda
