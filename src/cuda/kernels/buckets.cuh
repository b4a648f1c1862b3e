// Accumulating. Threads divide the sorted entries, not the buckets, so each does the same number of additions whatever
// the scalars are: a bucket with half of all points costs no more than many small ones. A bucket belongs to the slice
// in which its run begins, so no two threads write one. The part of a run that lies in a later slice becomes that
// slice's carry. The carries are again sorted by bucket, and the same kernel adds them, until one slice is left. A
// slice that leaves a carry starts from infinity and so saves an addition, which pays for most of the one that the
// carry costs.
//
// Reducing. Step s adds the upper half of what is left of a set to its lower half. That upper half holds the buckets
// whose index has one certain bit, so the later steps halve it too, where it lies, and its sum is that bit's plane.
// This takes two additions a bucket, like the usual running sum, but all those of one step are independent.
#pragma once

#include <utility>

#include "cuda/arith/curve.cuh"
#include "cuda/kernels/affine.cuh"
#include "cuda/kernels/buckets.hpp"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {
namespace buckets {

inline constexpr uint32_t kThreads = 128;
inline constexpr uint32_t kBlocksPerProcessor = 3;  // Leaves each thread 168 registers.

template <int D>
struct SignedPoints {
  static constexpr uint32_t kSlice = kSliceEntries;
  const uint32_t* indices;
  const StoredAffine<D>* points;

  DEVICE AffinePoint<D> operator[](uint32_t i) const {
    const uint32_t index = indices[i];
    return AffinePoint<D>::load(points[index & ~Entries::kNegate], (index & Entries::kNegate) != 0);
  }
};

template <int D>
struct CarriedPoints {
  static constexpr uint32_t kSlice = kSliceCarries;
  const StoredXyzz<D>* points;

  DEVICE XyzzPoint<D> operator[](uint32_t i) const { return XyzzPoint<D>::load(points[i]); }
};

template <int D>
struct SliceSums {
  static constexpr uint32_t kSlice = kSliceCarries;
  SliceStates* states;

  DEVICE AffinePoint<D> operator[](uint32_t i) const { return affine::SliceState<D>(states, i).sum(); }
};

template <int D>
struct Carries {
  uint32_t* keys;
  StoredXyzz<D>* points;
};

template <int D, class Addends>
__global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    add_slices(const uint32_t* keys, Addends addends, uint32_t count, StoredXyzz<D>* buckets, Carries<D> carries) {
  const uint32_t slice = Team<D>::index(), begin = slice * Addends::kSlice;
  const auto key_at = [&](uint32_t i) { return i < count ? keys[i] : 0; };

  uint32_t key = key_at(begin - 1) == key_at(begin) ? key_at(begin) : 0;
  if (begin < count && Team<D>::member() == 0) carries.keys[slice] = key;
  StoredXyzz<D>* home = carries.points + slice;
  XyzzPoint<D> sum{};

#pragma unroll 1
  for (uint32_t i = begin; i < begin + Addends::kSlice; ++i) {
    if (const uint32_t next = key_at(i); next != key) {
      if (key != 0) sum.store(*home);
      key = next;
      if (key != 0) sum = XyzzPoint<D>::load(*(home = &buckets[key - 1]));
    }
    if (key != 0) sum += addends[i];
  }
  if (key != 0) sum.store(*home);
}

template <int D>
__global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    add_one_each(const StoredAffine<D>* points, uint32_t count, StoredXyzz<D>* buckets) {
  const uint32_t i = Team<D>::index();
  if (i >= count) return;
  const auto point = AffinePoint<D>::load(points[i], false);
  if (point.is_infinity()) return;
  XyzzPoint<D> sum = XyzzPoint<D>::load(buckets[i]);
  sum += point;
  sum.store(buckets[i]);
}

template <int D>
__global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    halve(StoredXyzz<D>* buckets, uint32_t sets, uint32_t bits, uint32_t step) {
  const uint32_t half_bits = bits - 1 - step, half = 1U << half_bits;
  const uint32_t run = Team<D>::index() >> half_bits;
  const uint32_t set = run / (step + 1), plane = run % (step + 1);  // "plane" 0 is what is left of the set itself
  if (set >= sets) return;

  StoredXyzz<D>* low = buckets + (set << bits) + (plane == 0 ? 0 : 1U << (bits - plane)) + Team<D>::index() % half;
  XyzzPoint<D> sum = XyzzPoint<D>::load(low[0]);
  sum += XyzzPoint<D>::load(low[half]);
  sum.store(low[0]);
}

// (X, Y, ZZ, ZZZ) is the Jacobian point (X·ZZ, Y·ZZZ, ZZ).
template <int D>
__global__ void __launch_bounds__(kThreads)
    collect(const StoredXyzz<D>* buckets, uint32_t sets, uint32_t bits, StoredJacobian<D>* out) {
  const uint32_t i = Team<D>::index(), set = i / (bits + 1), plane = i % (bits + 1);
  if (set >= sets) return;
  const auto point = XyzzPoint<D>::load(buckets[(set << bits) + (plane < bits ? 1U << plane : 0)]);
  store(out[i].x, (point.x * point.zz).canonical());
  store(out[i].y, (point.y * point.zzz).canonical());
  store(out[i].z, point.zz.canonical());
}

template <int D, class Addends>
void add_with_carries(cudaStream_t stream, const uint32_t* keys, Addends addends, uint32_t count,
                      StoredXyzz<D>* buckets, Arena scratch) {
  const auto take = [&](size_t size) {
    return Carries<D>{scratch.take<uint32_t>(size), scratch.take<StoredXyzz<D>>(size)};
  };
  auto slices = uint32_t(ceil_div(count, Addends::kSlice));
  Carries<D> carries = take(slices), spare = take(ceil_div(slices, kSliceCarries));
  launch<add_slices<D, Addends>, kThreads>(D * slices, stream, keys, addends, count, buckets, carries);
  while (slices > 1) {
    count = std::exchange(slices, uint32_t(ceil_div(slices, kSliceCarries)));
    launch<add_slices<D, CarriedPoints<D>>, kThreads>(D * slices, stream, carries.keys,
                                                      CarriedPoints<D>{carries.points}, count, buckets, spare);
    std::swap(carries, spare);
  }
}

}  // namespace buckets

template <int D>
void Buckets<D>::accumulate(cudaStream_t stream, Entries sorted, uint32_t count, const StoredAffine<D>* points,
                            StoredXyzz<D>* buckets, Arena scratch) {
  using namespace buckets;
  add_with_carries(stream, sorted.keys, SignedPoints<D>{sorted.points, points}, count, buckets, scratch);
}

template <int D>
void Buckets<D>::accumulate(cudaStream_t stream, const AffineSlices<D>& slices, uint32_t max_key,
                            StoredXyzz<D>* buckets, Arena scratch) {
  using namespace buckets;
  launch<add_one_each<D>, kThreads>(D * max_key, stream, slices.ended, max_key, buckets);
  add_with_carries(stream, slices.last_keys, SliceSums<D>{slices.states}, slices.count, buckets, scratch);
}

template <int D>
void Buckets<D>::reduce(cudaStream_t stream, StoredXyzz<D>* buckets, uint32_t sets, uint32_t bits,
                        StoredJacobian<D>* out) {
  using namespace buckets;
  for (uint32_t step = 0; step < bits; ++step) {
    launch<halve<D>, kThreads>((D * sets * (step + 1)) << (bits - 1 - step), stream, buckets, sets, bits, step);
  }
  launch<collect<D>, kThreads>(D * sets * (bits + 1), stream, buckets, sets, bits, out);
}

}  // namespace filprove::cuda
