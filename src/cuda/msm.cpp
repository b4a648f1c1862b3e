#include "cuda/msm.hpp"

#include <algorithm>

#include "base/sizes.hpp"
#include "cuda/kernels/key_points.hpp"
#include "groth16/plan.hpp"

namespace filprove::cuda {

using groth16::Windows;

namespace {

Entries take_entries(Arena& arena, uint32_t count) {
  return {arena.take<uint32_t>(count), arena.take<uint32_t>(round_up(count, kAffineGroup * kLongestAffineSlice))};
}

template <int D>
StoredXyzz<D>* take_buckets(Stream& stream, Arena& arena, size_t count) {
  auto* buckets = arena.take<StoredXyzz<D>>(count);
  stream.clear(buckets, count * sizeof *buckets);
  return buckets;
}

// Horner's rule. A window of width c has c points: the planes of its c − 1 index bits, then the total, which counts
// once because bucket k stands for the magnitude k + 1.
template <int D>
HostPoint<D> join_planes(Windows windows, const StoredJacobian<D>* planes) {
  HostPoint<D> sum;
  for (uint32_t window = windows.count; window-- > 0;) {
    const StoredJacobian<D>* own = planes + windows.first_bit(window);
    const uint32_t index_bits = windows.width(window) - 1;
    sum = sum.twice();
    for (uint32_t bit = index_bits; bit-- > 0;) sum = sum.twice() + to_host(own[bit]);
    sum += to_host(own[index_bits]);
  }
  return sum;
}

}  // namespace

Accumulator::Accumulator(Stream& stream, Arena& arena, uint32_t capacity, AffineAdder* affine)
    : stream_(stream),
      capacity_(capacity),
      affine_(affine),
      entries_(take_entries(arena, capacity)),
      scratch_(arena.take<std::byte>(groth16::scratch_bytes(capacity)), groth16::scratch_bytes(capacity)),
      spare_(take_entries(arena, capacity)) {}

Windows::Costs Accumulator::costs(uint64_t terms, uint64_t chunks) const {
  chunks = std::max({chunks, ceil_div(terms, capacity_), uint64_t{1}});
  const uint64_t pass_entries = std::min<uint64_t>(terms / chunks * Windows::kFewest, capacity_);
  return affine_ != nullptr && affine_->suits(pass_entries) ? Windows::affine_costs(chunks) : Windows::kXyzzCosts;
}

template <int D>
void Accumulator::add(uint32_t count, const Lister& list, const StoredAffine<D>* points, StoredXyzz<D>* buckets,
                      uint32_t bucket_count) {
  if (points != pass_.points || buckets != pass_.buckets_end || count > capacity_ - pass_.count) {
    flush();
    pass_ = {.points = points, .run = [=, this] { run_pass(points, buckets); }};
  }
  list({{entries_.keys + pass_.count, entries_.points + pass_.count}, pass_.bucket_count});
  pass_.count += count;
  pass_.bucket_count += bucket_count;
  pass_.buckets_end = buckets + bucket_count;
  if (!together_) flush();
}

void Accumulator::together(const std::function<void()>& work) {
  together_ = true;
  work();
  together_ = false;
  flush();
}

void Accumulator::flush() {
  if (pass_.count != 0) pass_.run();
  pass_ = {};
}

template <int D>
void Accumulator::run_pass(const StoredAffine<D>* points, StoredXyzz<D>* buckets) {
  const Entries sorted = sort(stream_, entries_, spare_, pass_.count, std::bit_width(pass_.bucket_count), scratch_);
  const std::span lower(reinterpret_cast<std::byte*>(entries_.keys), std::to_address(scratch_.end()));
  const Arena unused(sorted.keys == spare_.keys ? lower : std::span(scratch_.data(), lower.size()));
  if (affine_ == nullptr ||
      !affine_->try_add(stream_, sorted, pass_.count, pass_.bucket_count, points, buckets, unused)) {
    Buckets<D>::accumulate(stream_, sorted, pass_.count, points, buckets, unused);
  }
  stream_.pace();
}

template <int D>
Msm<D>::Msm(Accumulator& accumulator, Arena& arena, Windows windows)
    : accumulator_(accumulator),
      windows_(windows),
      buckets_(take_buckets<D>(accumulator.stream(), arena, windows.buckets())) {}

// A pass takes as many terms as fit, and then as many windows of them.
template <int D>
void Msm<D>::add(Terms terms, const StoredAffine<D>* points) {
  const uint32_t terms_end = terms.first + terms.count;
  for (Terms part = terms; part.first < terms_end; part.first += part.count) {
    part.count = std::min(terms_end - part.first, accumulator_.capacity());
    for (uint32_t begin = 0, end = 0; begin < windows_.count; begin = end) {
      end = std::min(begin + accumulator_.capacity() / part.count, windows_.count);
      const auto list = [&](EntryList out) { list_digits(accumulator_.stream(), part, windows_, begin, end, out); };
      accumulator_.add(part.count * (end - begin), list, points, buckets_ + windows_.first_bucket(begin),
                       windows_.first_bucket(end) - windows_.first_bucket(begin));
    }
  }
}

template <int D>
Later<HostPoint<D>> Msm<D>::finish(Arena& results) {
  auto* planes = results.take<StoredJacobian<D>>(Windows::kBits);
  for (const auto& [begin, end] : {std::pair(0U, windows_.wider()), std::pair(windows_.wider(), windows_.count)}) {
    Buckets<D>::reduce(accumulator_.stream(), buckets_ + windows_.first_bucket(begin), end - begin,
                       windows_.width(begin) - 1, planes + windows_.first_bit(begin));
  }
  accumulator_.stream().pace();
  return [windows = windows_, planes] { return join_planes(windows, planes); };
}

template <int D>
RepeatedTerms<D>::RepeatedTerms(Accumulator& accumulator, Arena& arena, const Scalar* scalars, uint32_t first,
                                uint32_t period)
    : accumulator_(accumulator),
      scalars_(scalars),
      first_(first),
      period_(period),
      buckets_(take_buckets<D>(accumulator.stream(), arena, period)),
      totals_(arena.take<StoredAffine<D>>(period)) {}

template <int D>
void RepeatedTerms<D>::add(const Pick* picks, uint32_t count, const StoredAffine<D>* points) {
  if (count == 0) return;
  const auto list = [&](EntryList out) { list_repeats(accumulator_.stream(), picks, count, first_, period_, out); };
  accumulator_.add(count, list, points, buckets_, period_);
}

template <int D>
void RepeatedTerms<D>::finish_into(Msm<D>& msm) {
  KeyPoints<D>::make_affine(accumulator_.stream(), buckets_, period_, totals_);
  msm.add({scalars_ + first_, nullptr, 0, period_}, totals_);
}

template <int D>
BitSums<D>::BitSums(Accumulator& accumulator, Arena& arena, const BatchBits& batch)
    : accumulator_(accumulator),
      batch_(batch),
      buckets_(take_buckets<D>(accumulator.stream(), arena, size_t{1} << batch.count)) {}

template <int D>
void BitSums<D>::add(Stretch stretch, uint32_t count, const StoredAffine<D>* points) {
  const auto list = [&](EntryList out) { list_patterns(accumulator_.stream(), stretch, batch_, out); };
  accumulator_.add(count, list, points, buckets_ + 1, (1U << batch_.count) - 1);  // Pattern k goes to bucket k.
}

template <int D>
Later<std::vector<HostPoint<D>>> BitSums<D>::finish(Arena& results) {
  auto* planes = results.take<StoredJacobian<D>>(batch_.count + 1);
  Buckets<D>::reduce(accumulator_.stream(), buckets_, 1, batch_.count, planes);
  return [planes, count = batch_.count] {
    std::vector<HostPoint<D>> sums(count);
    std::transform(planes, planes + count, sums.begin(), to_host<D>);
    return sums;
  };
}

template class Msm<1>;
template class Msm<2>;
template class RepeatedTerms<1>;
template class RepeatedTerms<2>;
template class BitSums<1>;
template class BitSums<2>;

}  // namespace filprove::cuda
