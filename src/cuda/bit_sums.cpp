#include "cuda/bit_sums.hpp"

#include <algorithm>

namespace filprove::cuda {

template <int D>
BitSums<D>::BitSums(const Summing& on, Arena& arena, const BatchBits& batch, uint64_t bits_at_a_time)
    : on_(on),
      batch_(batch),
      buckets_(on, arena, 1U << batch.count, on.adders().prefers_affine(bits_at_a_time, 1U << batch.count, D)),
      reduction_scratch_(arena.part(buckets_.is_affine() ? sizeof(StoredXyzz<D>) << batch.count : 0)) {}

template <int D>
void BitSums<D>::add(const SharedMask& density, uint64_t first, uint32_t count, uint32_t bits,
                     const StoredAffine<D>* points, Arena scratch) {
  const uint32_t buckets = 1U << batch_.count;
  const uint64_t passes = ceil_div(count, groth16::most_pass_entries(scratch.left(), buckets, D));
  for (uint32_t done = 0, length = 0; done < count && bits != 0; done += length) {
    length = uint32_t(std::min<uint64_t>(ceil_div(count, passes), count - done));
    Arena pass = scratch;
    const Addends<D> addends(points + done);
    const KeyTable table{pass.take<uint32_t>(length), length, buckets, addends.each};
    const Stretch stretch{density.select(first + done), density.select(first + done + length), density.device,
                          uint32_t(first + done)};
    list_patterns(on_.stream, stretch, batch_, table.keys);
    const Runs runs = sort(on_.stream, table, pass);
    buckets_.add(runs, bits / passes, addends, pass);
  }
}

template <int D>
Later<std::vector<HostPoint<D>>> BitSums<D>::finish(Arena& results) {
  return [planes = buckets_.reduce(batch_.count, reduction_scratch_, results), count = batch_.count] {
    std::vector<HostPoint<D>> sums(count);
    std::transform(planes, planes + count, sums.begin(), to_host<D>);
    return sums;
  };
}

template class BitSums<1>;
template class BitSums<2>;

}  // namespace filprove::cuda
