// Sums of points by Pippenger's bucket method. Points come chunk by chunk, into buckets that last until the end.
//
//   Msm       Σ s_i·P_i                        a bucket for each window and magnitude of a signed digit
//   BitSums   Σ b_wi·P_i for each witness w    a bucket for each pattern (b_0i, b_1i, ...), so each point is added once
//
// Both end with the buckets' bit planes. A witness's sum is its plane, and a window's is Σ 2^b·plane_b plus the total.
#pragma once

#include <functional>

#include "cuda/affine_adder.hpp"
#include "cuda/host_types.hpp"
#include "cuda/kernels/buckets.hpp"
#include "cuda/runtime.hpp"

namespace filprove::cuda {

// Room to sort and accumulate up to `capacity` entries at a time. All sums of a step share it.
class Accumulator {
 public:
  // Without `affine`, all additions are in XYZZ coordinates.
  Accumulator(Stream& stream, Arena& arena, uint32_t capacity, AffineAdder* affine);

  Stream& stream() const { return stream_; }
  uint32_t capacity() const { return capacity_; }

  // For MSMs that have that many terms together, which come in that many chunks.
  groth16::Windows::Costs costs(uint64_t terms, uint64_t chunks) const;

  // Adds the `count` entries that `list` writes to their buckets, of which there are `bucket_count`.
  using Lister = std::function<void(EntryList out)>;
  template <int D>
  void add(uint32_t count, const Lister& list, const StoredAffine<D>* points, StoredXyzz<D>* buckets,
           uint32_t bucket_count);

  // The calls of add() that `work` makes share a pass if they fit, have the same points, and have buckets that follow
  // one another. A large pass is faster than many small ones.
  void together(const std::function<void()>& work);

 private:
  // Entries that are listed, and not yet added.
  struct Pass {
    uint32_t count = 0, bucket_count = 0;
    const void *points = nullptr, *buckets_end = nullptr;
    std::function<void()> run;
  };

  template <int D>
  void run_pass(const StoredAffine<D>* points, StoredXyzz<D>* buckets);
  void flush();

  Stream& stream_;
  uint32_t capacity_;
  AffineAdder* affine_;

  // In this order in memory, so that the scratch and whichever of the others a sort leaves unused are one piece.
  Entries entries_;
  std::span<std::byte> scratch_;
  Entries spare_;

  Pass pass_;
  bool together_ = false;
};

// What a sum leaves for the host. Call it once the stream has come that far.
template <class T>
using Later = std::function<T()>;

template <int D>
class Msm {
 public:
  Msm(Accumulator& accumulator, Arena& arena, groth16::Windows windows);

  // The terms' point indices count from `points`.
  void add(Terms terms, const StoredAffine<D>* points);

  // `results` is pinned host memory.
  Later<HostPoint<D>> finish(Arena& results);

 private:
  Accumulator& accumulator_;
  groth16::Windows windows_;
  StoredXyzz<D>* buckets_;
};

// Terms whose scalars repeat with a period. The points that share a scalar are added up first, so a term costs one
// addition instead of one for each window.
template <int D>
class RepeatedTerms {
 public:
  // What it takes from the arena, counted in buckets.
  static constexpr uint64_t room(uint32_t period) { return uint64_t{period} * 3 / 2 + 4; }

  // The scalars repeat those from number `first` on.
  RepeatedTerms(Accumulator& accumulator, Arena& arena, const Scalar* scalars, uint32_t first, uint32_t period);

  // At most the accumulator's capacity at a time.
  void add(const Pick* picks, uint32_t count, const StoredAffine<D>* points);

  // Gives the MSM one term for each scalar of the period.
  void finish_into(Msm<D>& msm);

 private:
  Accumulator& accumulator_;
  const Scalar* scalars_;
  uint32_t first_, period_;
  StoredXyzz<D>* buckets_;
  StoredAffine<D>* totals_;
};

template <int D>
class BitSums {
 public:
  BitSums(Accumulator& accumulator, Arena& arena, const BatchBits& batch);

  // `points` are the stretch's `count` points.
  void add(Stretch stretch, uint32_t count, const StoredAffine<D>* points);

  Later<std::vector<HostPoint<D>>> finish(Arena& results);

 private:
  Accumulator& accumulator_;
  BatchBits batch_;
  StoredXyzz<D>* buckets_;
};

}  // namespace filprove::cuda
