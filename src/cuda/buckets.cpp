#include "cuda/buckets.hpp"

#include <algorithm>
#include <utility>

#include "cuda/kernels/buckets.hpp"
#include "cuda/kernels/key_points.hpp"

namespace filprove::cuda {

using groth16::kLongestSlice;

Census count_slices(const Summing& on, const Runs& runs, Cut cut, Census* counters) {
  on.stream.clear(counters, sizeof *counters);
  take_census(on.stream, runs, cut, counters);
  return on.mailbox.fetch(on.stream, counters);
}

template <int D>
Buckets<D>::Buckets(const Summing& on, Arena& arena, uint32_t count, bool affine) : on_(on), count_(count) {
  auto* memory = arena.take<std::byte>(count * bytes_each(affine));
  on_.stream.clear(memory, count * bytes_each(affine));
  if (affine) {
    affine_ = reinterpret_cast<StoredAffine<D>*>(memory);
  } else {
    xyzz_ = reinterpret_cast<StoredXyzz<D>*>(memory);
  }
}

template <int D>
size_t Buckets<D>::scratch_bytes(const Census& census) const {
  const auto [extras, crowded] = census.crowding;
  const size_t rounds = is_affine() ? AffineAdder::least_scratch_bytes<D>() : 0;
  return census.at_least(1) * sizeof(Slice) + crowded * sizeof(CrowdedRun) +
         extras * (sizeof(uint32_t) + bytes_each(is_affine())) + 4 * Arena::kAlignment +
         std::max(BucketKernels<D>::extras_scratch_bytes(census.crowding), rounds);
}

template <int D>
void Buckets<D>::add(const Runs& runs, uint64_t entries, Addends<D> addends, Arena scratch, const Count& count) {
  Stream& stream = on_.stream;
  auto* counters = scratch.take<Census>(1);
  const auto census_of = [&](Cut cut) { return count ? count(cut) : count_slices(on_, runs, cut, counters); };

  // Longer slices leave fewer extras, if the runs turn out to be too uneven for the scratch.
  Cut cut{groth16::longest_slice(is_affine(), double(entries), count_, D), !std::exchange(is_fresh_, false)};
  Census census = census_of(cut);
  while (cut.longest < kLongestSlice && scratch_bytes(census) > scratch.left()) {
    cut.longest = std::min(2 * cut.longest, kLongestSlice);
    census = census_of(cut);
  }

  const auto [extras, crowded] = census.crowding;
  const Slices slices{.cut = cut,
                      .entries = runs.entries,
                      .count = census.at_least(1),
                      .crowding = census.crowding,
                      .all = scratch.take<Slice>(census.at_least(1)),
                      .crowded = scratch.take<CrowdedRun>(crowded),
                      .extra_keys = scratch.take<uint32_t>(extras)};
  stream.clear(counters, sizeof *counters);
  cut_runs(stream, runs, census, slices, counters);
  if (is_affine()) {
    auto* sums = scratch.take<StoredAffine<D>>(extras);
    on_.affine->add(stream, slices, census, addends, affine_, sums, scratch);
    BucketKernels<D>::add_extras(stream, slices, sums, affine_, scratch);
  } else {
    auto* sums = scratch.take<StoredXyzz<D>>(extras);
    BucketKernels<D>::add_slices(stream, slices, addends, xyzz_, sums);
    BucketKernels<D>::add_extras(stream, slices, sums, xyzz_, scratch);
  }
}

template <int D>
const StoredAffine<D>* Buckets<D>::as_affine(Arena scratch) const {
  if (is_affine()) return affine_;
  auto* points = scratch.take<StoredAffine<D>>(count_);
  KeyPoints<D>::make_affine(on_.stream, xyzz_, count_, points);
  return points;
}

template <int D>
const StoredJacobian<D>* Buckets<D>::reduce(uint32_t bits, Arena scratch, Arena& results) {
  StoredXyzz<D>* points = xyzz_;
  if (is_affine()) {
    points = scratch.take<StoredXyzz<D>>(count_);
    KeyPoints<D>::widen(on_.stream, affine_, count_, points);
  }
  auto* planes = results.take<StoredJacobian<D>>((count_ >> bits) * (bits + 1));
  BucketKernels<D>::reduce(on_.stream, points, count_ >> bits, bits, planes);
  return planes;
}

template class Buckets<1>;
template class Buckets<2>;

}  // namespace filprove::cuda
