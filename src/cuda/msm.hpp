// Σ s_i·P_i by Pippenger's bucket method, for several sets of scalars on the same points.
//
// Points come chunk by chunk. Those that have a term are collected in a table, with their rotations. When that is full,
// one pass adds every digit's point to its bucket. In the end each bucket is added to its ring and to its spoke, the
// lines are reduced to one point for each bit of their numbers, and the host joins those.
#pragma once

#include <optional>

#include "cuda/buckets.hpp"
#include "cuda/kernels/rotations.hpp"
#include "cuda/kernels/terms.hpp"
#include "cuda/shared_mask.hpp"

namespace filprove::cuda {

// Whether terms with equal scalars are looked for. Their points are then added up first, so a repeat costs one
// addition instead of one for each window.
enum class Repeats { unlikely, likely };

// Subsets of some variables. Each numbers the things that it is named for.
struct Terms {
  SharedMask points;
  MaskView scalars{};
  SharedMask terms;  // those that are summed, which have both

  uint32_t before(uint64_t point) const { return terms.rank(points.select(point)); }
};

template <int D>
class Msm {
 public:
  // It will get that many terms. It may use the whole arena, but between its calls only what it has taken.
  Msm(const Summing& on, Arena& arena, std::span<const Scalar* const> sets, uint64_t terms, Repeats repeats);

  // For tests and benchmarks.
  Msm(const Summing& on, Arena& arena, std::span<const Scalar* const> sets, uint64_t terms, Repeats repeats,
      groth16::MsmLayout layout);

  // Adds the terms that have the list's points [first, first + count), which lie at `points`.
  void add(const Terms& terms, uint64_t first, uint32_t count, const StoredAffine<D>* points);

  // `results` is pinned host memory.
  Later<std::vector<HostPoint<D>>> finish(Arena& results);

 private:
  void empty_table();
  SetSizes add_up_equal_terms(uint32_t* chosen, Arena scratch);
  void make_buckets(uint32_t distinct);

  Summing on_;
  groth16::MsmSize size_;
  groth16::MsmLayout layout_;
  Repeats repeats_;
  Rotations<D> rotations_;
  SetScalars scalars_{};

  RotatedPoint<D>* table_;
  uint32_t* scalar_indices_;
  uint32_t collected_ = 0;

  Arena bucket_room_, scratch_;
  std::optional<Buckets<D>> buckets_;  // made for the first pass, when the share of repeats is known
};

}  // namespace filprove::cuda
