// Σ (b_wi − u_i)·P_i for each witness w of a batch, where u are the usual bits.
//
// There is a bucket for each pattern of witnesses that differ from u, so each point is added once for them all, and not
// at all if none differs. A witness's sum is the buckets' plane for its bit.
#pragma once

#include "cuda/buckets.hpp"
#include "cuda/kernels/terms.hpp"
#include "cuda/shared_mask.hpp"

namespace filprove::cuda {

template <int D>
class BitSums {
 public:
  // A call of add() will have about that many points whose variables are bits.
  BitSums(const Summing& on, Arena& arena, const BatchBits& batch, uint64_t bits_at_a_time);

  // The points [first, first + count) of a list with that density, of which `bits` are for bits.
  void add(const SharedMask& density, uint64_t first, uint32_t count, uint32_t bits, const StoredAffine<D>* points,
           Arena scratch);

  // `results` is pinned host memory.
  Later<std::vector<HostPoint<D>>> finish(Arena& results);

 private:
  Summing on_;
  BatchBits batch_;
  Buckets<D> buckets_;
  Arena reduction_scratch_;
};

}  // namespace filprove::cuda
