#include "cuda/msm.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "cuda/kernels/equal_values.hpp"

namespace filprove::cuda {

using groth16::MsmLayout;
using groth16::MsmSize;
using groth16::Windows;

namespace {

MsmLayout layout_within(const Arena& arena, MsmSize size, groth16::Adders adders) {
  const std::optional<MsmLayout> layout = best_layout(size, arena.left(), adders);
  if (!layout) fail(Fault::internal, "the memory plan has no room for an MSM");
  return *layout;
}

// For public numbers, which are mostly short.
template <class Point>
Point times_vartime(const Point& point, uint32_t factor) {
  Point product;
  for (int bit = std::bit_width(factor); bit-- > 0;) {
    product = product.twice();
    if ((factor >> bit & 1) != 0) product += point;
  }
  return product;
}

// Horner's rule, over each line's bits and then over the windows. The lines' totals are not needed.
template <int D>
HostPoint<D> join_planes(Windows windows, const StoredJacobian<D>* planes) {
  std::array<HostPoint<D>, 2> sums;  // of the rings and of the spokes
  for (uint32_t line = 0; line < 2 * windows.count; ++line, planes += windows.line_bits() + 1) {
    HostPoint<D> window;
    for (uint32_t bit = windows.line_bits(); bit-- > 0;) window = window.twice() + to_host(planes[bit]);
    sums[line % 2] = times_vartime(sums[line % 2], windows.base) + window;
  }
  static const Fr kPerRing = (Fr(2) + omega()).inverse(), kPerSpoke = kPerRing * omega();
  return sums[0] * kPerRing + sums[1] * kPerSpoke;
}

}  // namespace

template <int D>
Msm<D>::Msm(const Summing& on, Arena& arena, std::span<const Scalar* const> sets, uint64_t terms, Repeats repeats)
    : Msm(on, arena, sets, terms, repeats, layout_within(arena, {terms, uint32_t(sets.size()), D}, on.adders())) {}

template <int D>
Msm<D>::Msm(const Summing& on, Arena& arena, std::span<const Scalar* const> sets, uint64_t terms, Repeats repeats,
            MsmLayout layout)
    : on_(on),
      size_{terms, uint32_t(sets.size()), D},
      layout_(layout),
      repeats_(repeats),
      table_(arena.take<RotatedPoint<D>>(size_t{layout.capacity} * sets.size())),
      scalar_indices_(arena.take<uint32_t>(layout.capacity)),
      bucket_room_(arena.part(layout.bucket_bytes(size_))),
      scratch_(arena) {
  static const Words<12> kBeta = x_factor<D>(omega());
  rotations_ = {kBeta};
  std::ranges::copy(sets, scalars_.values);
  scalars_.index = scalar_indices_;
}

// The table is emptied as late as possible, so that the caller has let go of all earlier chunks.
template <int D>
void Msm<D>::add(const Terms& terms, uint64_t first, uint32_t count, const StoredAffine<D>* points) {
  for (uint32_t term = terms.before(first), end = terms.before(first + count); term < end;) {
    if (collected_ == layout_.capacity) empty_table();
    const uint32_t some = std::min(end - term, layout_.capacity - collected_);
    const Stretch stretch{terms.terms.select(term), terms.terms.select(term + some - 1) + 1, terms.points.device,
                          uint32_t(first)};
    const Picks picks{scalar_indices_ + collected_, Arena(scratch_).take<uint32_t>(some)};
    pick_terms(on_.stream, stretch, terms.terms.device, terms.scalars, picks);
    rotations_.gather(on_.stream, points, picks.points, some, size_.sets, table_ + size_t{collected_} * size_.sets);
    on_.stream.pace();
    term += some, collected_ += some;
  }
}

template <int D>
void Msm<D>::empty_table() {
  Arena scratch = scratch_;
  SetSizes sizes{};
  std::ranges::fill(sizes.of, collected_);
  uint32_t* chosen = nullptr;
  if (repeats_ == Repeats::likely) {
    chosen = scratch.take<uint32_t>(size_t{collected_} * size_.sets);
    sizes = add_up_equal_terms(chosen, scratch);
  }
  const uint32_t distinct = *std::max_element(sizes.of, sizes.of + size_.sets);
  if (!buckets_) make_buckets(distinct);

  // One pass is enough, unless the first table's repeats have misled the choice of windows.
  const Windows windows = layout_.windows;
  const uint32_t rows = size_.sets * windows.count;
  const auto most = uint32_t(groth16::most_pass_entries(scratch.left(), rows * windows.buckets_each(), D) / rows);
  for (uint32_t first = 0; first < distinct; first += most) {
    Arena pass = scratch;
    const uint32_t length = std::min(most, distinct - first);
    const KeyTable table{.keys = pass.take<uint32_t>(size_t{rows} * length),
                         .length = length,
                         .buckets = windows.buckets_each(),
                         .coordinates = Addends<D>(table_).each,
                         .sets = size_.sets,
                         .windows = windows.count,
                         .chosen = chosen != nullptr ? chosen + first : nullptr,
                         .stride = collected_};
    list_digits(on_.stream, scalars_, sizes, windows, table);
    const Runs runs = sort(on_.stream, table, pass);
    buckets_->add(runs, uint64_t{rows} * length, Addends<D>(table_), pass);
    for (uint32_t& size : sizes.of) size -= std::min(size, length);
  }
  collected_ = 0;
}

// Each class's sum takes the place of its leader's point.
template <int D>
SetSizes Msm<D>::add_up_equal_terms(uint32_t* chosen, Arena scratch) {
  const Classes classes = find_classes(on_.stream, scalars_, size_.sets, collected_, chosen, scratch);
  const auto [sizes, count, members] = on_.mailbox.fetch(on_.stream, classes.sizes);
  const auto most = uint32_t(scratch.left() / 2 / Buckets<D>::bytes_each(false));
  for (uint32_t first = 0; first < count; first += most) {
    Arena room = scratch;
    const uint32_t some = std::min(most, count - first);
    const uint64_t entries = uint64_t{members} * some / count;
    Buckets<D> sums(on_, room, some, on_.adders().prefers_affine(entries, some, D));
    const Runs& all = classes.members;
    sums.add({all.entries, all.ends + first, all.counts + first, some}, entries, Addends<D>(table_), room);
    rotations_.scatter(on_.stream, sums.as_affine(room), classes.leader_points + first, some, table_);
  }
  return sizes;
}

// With fewer distinct terms than were planned for, fewer buckets may be faster.
template <int D>
void Msm<D>::make_buckets(uint32_t distinct) {
  if (distinct != 0 && distinct < collected_) {
    const MsmSize expected{size_.terms * distinct / collected_, size_.sets, D};
    const size_t chosen_bytes = sizeof(uint32_t) * size_.sets * layout_.capacity;
    MsmLayout best = layout_;
    best.capacity = distinct;
    for (uint32_t count = best.windows.count; count <= Windows::kMost; ++count) {
      for (const bool affine : {layout_.affine, on_.adders().always_affine}) {
        const MsmLayout other{Windows::of(count), affine, distinct};
        if (other.bucket_bytes(expected) > bucket_room_.left()) continue;
        if (other.scratch_bytes(expected) + chosen_bytes > scratch_.left()) continue;
        if (other.cost(expected, on_.adders()) < best.cost(expected, on_.adders())) best = other;
      }
    }
    layout_.windows = best.windows, layout_.affine = best.affine;
  }
  buckets_.emplace(on_, bucket_room_, size_.sets * layout_.windows.buckets(), layout_.affine);
}

template <int D>
Later<std::vector<HostPoint<D>>> Msm<D>::finish(Arena& results) {
  if (collected_ != 0) empty_table();
  if (!buckets_) return [sets = size_.sets] { return std::vector<HostPoint<D>>(sets); };

  const Windows windows = layout_.windows;
  const uint32_t rows = size_.sets * windows.count;
  const uint64_t entries = uint64_t{2} * rows * windows.buckets_each();
  const auto census_of_lines = [&](Cut cut) {
    Census census{};
    for (uint32_t number = 0; number <= windows.last_ring(); ++number) {
      for (const bool is_spoke : {false, true}) census.add(cut, Line{number, is_spoke}.size(windows), rows);
    }
    return census;
  };

  Arena scratch = scratch_;
  const Addends<D> addends = buckets_->as_addends();
  const Runs runs = list_lines(on_.stream, windows, rows, addends.each, scratch);
  Buckets<D> lines(on_, scratch, runs.buckets, layout_.affine && on_.adders().prefers_affine(entries, runs.buckets, D));
  lines.add(runs, entries, addends, scratch, census_of_lines);
  const StoredJacobian<D>* planes = lines.reduce(windows.line_bits(), scratch, results);
  return [windows, planes, sets = size_.sets] {
    std::vector<HostPoint<D>> sums(sets);
    for (uint32_t set = 0; set < sets; ++set) sums[set] = join_planes(windows, planes + set * windows.planes());
    return sums;
  };
}

template class Msm<1>;
template class Msm<2>;

}  // namespace filprove::cuda
