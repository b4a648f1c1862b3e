// Accumulating. A team of threads adds up one slice. The sums of extra slices are then added up by run: there, teams
// divide the sums, not the runs, so a bucket with half of all points costs no more than many small ones. A run belongs
// to the team in whose share it begins, so no two write one total. The part of a run that lies in a later share becomes
// that team's carry. The carries are again sorted by run, and the same kernel adds them, until one share is left.
//
// Reducing. Step s adds the upper half of what is left of a set to its lower half. That upper half holds the buckets
// whose index has one certain bit, so the later steps halve it too, where it lies, and its sum is that bit's plane.
// This takes two additions a bucket, like the usual running sum, but all those of one step are independent.
#pragma once

#include <type_traits>
#include <utility>

#include "cuda/arith/curve.cuh"
#include "cuda/kernels/affine.cuh"
#include "cuda/kernels/buckets.hpp"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {
namespace buckets {

inline constexpr uint32_t kThreads = 128;

// Three blocks a processor leave each thread 168 registers, which is enough to add an affine point in G1.
inline constexpr int kBlocksPerProcessor = 2;

template <int D>
DEVICE AffinePoint<D> load_point(const StoredAffine<D>& point) {
  return AffinePoint<D>::load(point);
}

template <int D>
DEVICE XyzzPoint<D> load_point(const StoredXyzz<D>& point) {
  return XyzzPoint<D>::load(point);
}

template <int D, bool kOfXyzz>
__global__ void __launch_bounds__(kThreads, kOfXyzz  ? kBlocksPerProcessor
                                            : D == 1 ? 3
                                                     : 2 + kSpareBlocks)
    add_slices(Slices slices, Addends<D> addends, StoredXyzz<D>* buckets, StoredXyzz<D>* extra_sums) {
  const uint32_t i = Team<D>::index();
  if (i >= slices.count) return;
  const Slice slice = slices.all[i];
  StoredXyzz<D>& home = slices.is_extra(i) ? extra_sums[i] : buckets[slice.bucket];
  const bool continues = slices.cut.continues && !slices.is_extra(i);
  XyzzPoint<D> sum = continues ? load_point(home) : XyzzPoint<D>{};
#pragma unroll 1
  for (uint32_t j = continues ? 1 : 0; j < slice.length; ++j) {
    const uint32_t entry = slices.entries[slice.begin + j];
    if constexpr (kOfXyzz) {
      sum += load_point(reinterpret_cast<const StoredXyzz<D>&>(addends.x(entry)));
    } else {
      sum += addend(addends, entry);
    }
  }
  sum.store(home);
}

template <int D>
struct Carries {
  uint32_t* keys;
  StoredXyzz<D>* points;
};

// A key is one more than the number of its run, or zero for no point.
template <int D, class Stored>
__global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    add_shares(const uint32_t* keys, const Stored* points, uint32_t count, StoredXyzz<D>* totals, Carries<D> carries) {
  const uint32_t share = Team<D>::index(), begin = share * kShare;
  const auto key_at = [&](uint32_t i) { return i < count ? keys[i] : 0; };

  uint32_t key = key_at(begin - 1) == key_at(begin) ? key_at(begin) : 0;
  if (begin < count && Team<D>::member() == 0) carries.keys[share] = key;
  StoredXyzz<D>* home = carries.points + share;
  XyzzPoint<D> sum{};

#pragma unroll 1
  for (uint32_t i = begin; i < begin + kShare; ++i) {
    if (const uint32_t next = key_at(i); next != key) {
      if (key != 0) sum.store(*home);
      key = next;
      if (key != 0) sum = load_point(*(home = &totals[key - 1]));
    }
    if (key != 0) sum += load_point(points[i]);
  }
  if (key != 0) sum.store(*home);
}

// Crowded runs are few, so an affine bucket can afford an inversion of its own.
template <int D, class Stored>
__global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    add_totals(Slices slices, const StoredXyzz<D>* totals, Stored* buckets) {
  const uint32_t run = Team<D>::index();
  if (run >= slices.crowding.runs) return;
  Stored& bucket = buckets[slices.crowded[run].bucket];
  XyzzPoint<D> sum = load_point(totals[run]);
  sum += load_point(bucket);
  if constexpr (std::is_same_v<Stored, StoredXyzz<D>>) {
    sum.store(bucket);
  } else {
    sum.affine().store(bucket);
  }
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

template <int D, class Stored>
void add_extras(const Stream& stream, const Slices& slices, const Stored* sums, Stored* buckets, Arena scratch) {
  if (slices.crowding.extras == 0) return;
  auto* totals = scratch.take<StoredXyzz<D>>(slices.crowding.runs);
  stream.clear(totals, slices.crowding.runs * sizeof *totals);

  const auto take = [&](size_t size) {
    return Carries<D>{scratch.take<uint32_t>(size), scratch.take<StoredXyzz<D>>(size)};
  };
  uint32_t count = slices.crowding.extras;
  auto shares = uint32_t(ceil_div(count, kShare));
  Carries<D> carries = take(shares), spare = take(ceil_div(shares, kShare));
  launch<add_shares<D, Stored>, kThreads>(D * shares, stream, slices.extra_keys, sums, count, totals, carries);
  while (shares > 1) {
    count = std::exchange(shares, uint32_t(ceil_div(shares, kShare)));
    launch<add_shares<D, StoredXyzz<D>>, kThreads>(D * shares, stream, carries.keys, carries.points, count, totals,
                                                   spare);
    std::swap(carries, spare);
  }
  launch<add_totals<D, Stored>, kThreads>(D * slices.crowding.runs, stream, slices, totals, buckets);
}

}  // namespace buckets

template <int D>
void BucketKernels<D>::add_slices(cudaStream_t stream, const Slices& slices, Addends<D> addends, StoredXyzz<D>* buckets,
                                  StoredXyzz<D>* extra_sums) {
  using buckets::kThreads;
  const uint64_t threads = uint64_t{D} * slices.count;
  addends.are_xyzz
      ? launch<buckets::add_slices<D, true>, kThreads>(threads, stream, slices, addends, buckets, extra_sums)
      : launch<buckets::add_slices<D, false>, kThreads>(threads, stream, slices, addends, buckets, extra_sums);
}

template <int D>
void BucketKernels<D>::add_extras(const Stream& stream, const Slices& slices, const StoredXyzz<D>* sums,
                                  StoredXyzz<D>* buckets, Arena scratch) {
  buckets::add_extras<D>(stream, slices, sums, buckets, scratch);
}

template <int D>
void BucketKernels<D>::add_extras(const Stream& stream, const Slices& slices, const StoredAffine<D>* sums,
                                  StoredAffine<D>* buckets, Arena scratch) {
  buckets::add_extras<D>(stream, slices, sums, buckets, scratch);
}

template <int D>
void BucketKernels<D>::reduce(cudaStream_t stream, StoredXyzz<D>* buckets, uint32_t sets, uint32_t bits,
                              StoredJacobian<D>* out) {
  using namespace buckets;
  for (uint32_t step = 0; step < bits; ++step) {
    launch<halve<D>, kThreads>((D * sets * (step + 1)) << (bits - 1 - step), stream, buckets, sets, bits, step);
  }
  launch<collect<D>, kThreads>(D * sets * (bits + 1), stream, buckets, sets, bits, out);
}

}  // namespace filprove::cuda
