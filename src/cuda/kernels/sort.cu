// A counting sort in two levels: first into bins of many buckets, and then each bin by bucket. Each level counts,
// turns the counts into places, and moves the entries there. That is about 30 bytes of traffic an entry, and absent
// keys go no further than the first level.
//
// Sums do not depend on their order, so the sort need not be stable, and atomic counters do all the ranking. A block
// ranks a tile in shared memory, reserves room for each of its groups at once, and writes each group in one piece. The
// second level's tiles are parts of one bin, so a bin with every entry takes no longer than many small ones.
#include <algorithm>
#include <bit>

#include "cuda/kernels/block_scan.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/sort.hpp"

namespace filprove::cuda {
namespace {

#ifdef FILPROVE_EMULATED
constexpr uint32_t kThreads = 64;  // so that a small test has many tiles
#else
constexpr uint32_t kThreads = 512;
#endif

constexpr uint32_t kThreadItems = 13, kTileItems = kThreads * kThreadItems;  // With the counters, that is 47 KiB.
constexpr uint32_t kMostBinBits = 11, kGroups = 1U << kMostBinBits, kNoGroup = 0xffff;
static_assert(KeyTable::kMostBuckets <= kGroups * kGroups);

// A part of one bin.
struct Span {
  uint32_t begin, size, first_bucket;
};

struct Sorting {
  KeyTable table;
  uint32_t bin_bits;          // of a bucket's number within its bin
  uint32_t bins, spans_each;  // of a row
  uint32_t* bin_cursors;
  Span* spans;
  uint32_t* binned_entries;
  uint16_t* binned_buckets;  // within the bin
  Runs runs;
};

// What a level moves.
struct Item {
  uint32_t word, half;
};

// An item is a key, and its place in the tile.
struct ByBin {
  DEVICE explicit ByBin(const Sorting& its_sorting)
      : sorting(its_sorting),
        first(blockIdx.x * kTileItems),
        size(sorting.table.length - first),
        set(blockIdx.y / sorting.table.windows),
        keys(sorting.table.keys + blockIdx.y * sorting.table.length + first) {}

  DEVICE uint32_t* counts() const { return cursors(); }
  DEVICE uint32_t* cursors() const { return sorting.bin_cursors + blockIdx.y * sorting.bins; }

  DEVICE Item load(uint32_t i) const { return {i < size ? keys[i] : Key::kNone, i}; }
  DEVICE uint32_t group(Item item) const { return min(item.word >> (Key::kUnitBits + sorting.bin_bits), kNoGroup); }

  DEVICE void store(uint32_t place, Item item) const {
    const KeyTable& table = sorting.table;
    const uint32_t i = first + item.half;
    const uint32_t term = table.chosen != nullptr ? table.chosen[set * table.stride + i] : i;
    sorting.binned_entries[place] = entry_of(item.word, (term * table.sets + set) * table.coordinates);
    sorting.binned_buckets[place] = uint16_t((item.word >> Key::kUnitBits) & ((1U << sorting.bin_bits) - 1));
  }

  const Sorting& sorting;
  uint32_t first, size, set;
  const uint32_t* keys;
};

// An item is an entry, and its bucket within the bin.
struct ByBucket {
  DEVICE explicit ByBucket(const Sorting& its_sorting)
      : sorting(its_sorting), span(sorting.spans[blockIdx.y * sorting.spans_each + blockIdx.x]), size(span.size) {}

  DEVICE uint32_t* counts() const { return sorting.runs.counts + span.first_bucket; }
  DEVICE uint32_t* cursors() const { return sorting.runs.ends + span.first_bucket; }

  DEVICE Item load(uint32_t i) const {
    if (i >= size) return {0, kNoGroup};
    return {sorting.binned_entries[span.begin + i], sorting.binned_buckets[span.begin + i]};
  }
  static DEVICE uint32_t group(Item item) { return item.half; }

  DEVICE void store(uint32_t place, Item item) const { sorting.runs.entries[place] = item.word; }

  const Sorting& sorting;
  Span span;
  uint32_t size;
};

// Loads a tile and counts its groups. Each item's rank in its group goes into the upper bits of its half.
template <class Level>
DEVICE void rank_tile(const Level& level, Item (&items)[kThreadItems], uint32_t (&counters)[kGroups]) {
#pragma unroll
  for (uint32_t k = 0; k < kThreadItems; ++k) items[k] = level.load(k * kThreads + threadIdx.x);
#pragma unroll
  for (uint32_t k = 0; k < kGroups; k += kThreads) counters[k + threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (Item& item : items) {
    if (const uint32_t group = level.group(item); group != kNoGroup) item.half |= atomicAdd(&counters[group], 1) << 16;
  }
  __syncthreads();
}

template <class Level>
__global__ void __launch_bounds__(kThreads) count_groups(const __grid_constant__ Sorting sorting) {
  __shared__ uint32_t counters[kGroups];
  const Level level(sorting);
  if (level.size == 0) return;
  Item items[kThreadItems];
  rank_tile(level, items, counters);
#pragma unroll
  for (uint32_t group = threadIdx.x; group < kGroups; group += kThreads) {
    if (counters[group] != 0) atomicAdd(level.counts() + group, counters[group]);
  }
}

template <class Level>
__global__ void __launch_bounds__(kThreads, 2) move_groups(const __grid_constant__ Sorting sorting) {
  constexpr uint32_t kOwn = kGroups / kThreads;
  __shared__ uint32_t places[kGroups], words[kTileItems];
  __shared__ uint16_t halves[kTileItems];
  const Level level(sorting);
  if (level.size == 0) return;
  Item items[kThreadItems];
  rank_tile(level, items, places);

  // Each thread gives a few groups their place in the tile, and in the output.
  uint32_t outputs[kOwn], own_items = 0;
#pragma unroll
  for (uint32_t k = 0; k < kOwn; ++k) {
    const uint32_t group = k * kThreads + threadIdx.x, size = places[group];
    outputs[k] = size != 0 ? atomicAdd(level.cursors() + group, size) : 0;
    own_items += size;
  }
  auto [next, total] = scan_block<kThreads>(own_items);
#pragma unroll
  for (uint32_t k = 0; k < kOwn; ++k) {
    const uint32_t group = k * kThreads + threadIdx.x, size = places[group];
    places[group] = next;
    next += size;
  }
  __syncthreads();

#pragma unroll
  for (const Item& item : items) {
    const uint32_t group = level.group({item.word, uint16_t(item.half)});
    if (group == kNoGroup) continue;
    const uint32_t place = places[group] + (item.half >> 16);
    words[place] = item.word, halves[place] = uint16_t(item.half);
  }
  __syncthreads();
#pragma unroll
  for (uint32_t k = 0; k < kOwn; ++k) places[k * kThreads + threadIdx.x] -= outputs[k];
  __syncthreads();

#pragma unroll
  for (uint32_t k = 0; k < kThreadItems; ++k) {
    const uint32_t place = k * kThreads + threadIdx.x;
    if (place >= total) continue;
    const Item item{words[place], halves[place]};
    level.store(place - places[level.group(item)], item);
  }
}

// A block a row. It turns the bins' counts into their first places, and cuts them into spans.
__global__ void __launch_bounds__(kThreads) place_bins(const __grid_constant__ Sorting sorting) {
  const uint32_t row = blockIdx.x;
  Span* spans = sorting.spans + row * sorting.spans_each;
  uint32_t row_items = row * sorting.table.length, row_spans = 0;
  for (uint32_t first = 0; first < sorting.bins; first += kThreads) {
    const uint32_t bin = first + threadIdx.x, at = row * sorting.bins + bin;
    const uint32_t size = bin < sorting.bins ? sorting.bin_cursors[at] : 0,
                   parts = uint32_t(ceil_div(size, kTileItems));
    const Scanned items = scan_block<kThreads>(size), all_parts = scan_block<kThreads>(parts);
    const uint32_t begin = row_items + items.before,
                   first_bucket = row * sorting.table.buckets + (bin << sorting.bin_bits);
    if (bin < sorting.bins) sorting.bin_cursors[at] = begin;

    const uint32_t each = parts == 0 ? 0 : uint32_t(ceil_div(size, parts));
    for (uint32_t part = 0; part < parts; ++part) {
      const uint32_t done = min(part * each, size);
      spans[row_spans + all_parts.before + part] = {begin + done, min(each, size - done), first_bucket};
    }
    row_items += items.total, row_spans += all_parts.total;
  }
  for (uint32_t span = row_spans + threadIdx.x; span < sorting.spans_each; span += kThreads) spans[span] = {};
}

// A block a bin, whose cursor has come to its end.
__global__ void __launch_bounds__(kThreads) place_buckets(const __grid_constant__ Sorting sorting) {
  constexpr uint32_t kOwn = kGroups / kThreads;
  const uint32_t row = blockIdx.y, first = (blockIdx.x << sorting.bin_bits) + threadIdx.x * kOwn;
  const uint32_t end = min((blockIdx.x + 1) << sorting.bin_bits, sorting.table.buckets);
  const uint32_t own = first < end ? min(kOwn, end - first) : 0;
  const uint32_t at = row * sorting.table.buckets + first;
  uint32_t own_items = 0;
  for (uint32_t k = 0; k < own; ++k) own_items += sorting.runs.counts[at + k];

  const Scanned items = scan_block<kThreads>(own_items);
  uint32_t next = sorting.bin_cursors[row * sorting.bins + blockIdx.x] - items.total + items.before;
  for (uint32_t k = 0; k < own; ++k) {
    sorting.runs.ends[at + k] = next;
    next += sorting.runs.counts[at + k];
  }
}

}  // namespace

Runs sort(const Stream& stream, const KeyTable& table, Arena& arena) {
  const uint32_t rows = table.rows(), buckets = rows * table.buckets;
  // The time goes by the pieces that are written, and the first level writes two for each group.
  const uint32_t bin_bits = std::min<uint32_t>((std::bit_width(table.buckets - 1) + 2) / 2, kMostBinBits);
  const auto bins = uint32_t(ceil_div(table.buckets, 1U << bin_bits)),
             tiles = uint32_t(ceil_div(table.length, kTileItems));
  const Runs runs{table.keys, arena.take<uint32_t>(buckets), arena.take<uint32_t>(buckets), buckets};

  Arena scratch = arena;
  const Sorting sorting{.table = table,
                        .bin_bits = bin_bits,
                        .bins = bins,
                        .spans_each = tiles + bins,
                        .bin_cursors = scratch.take<uint32_t>(rows * bins),
                        .spans = scratch.take<Span>(rows * (tiles + bins)),
                        .binned_entries = scratch.take<uint32_t>(rows * table.length),
                        .binned_buckets = scratch.take<uint16_t>(rows * table.length),
                        .runs = runs};
  stream.clear(sorting.bin_cursors, rows * bins * sizeof(uint32_t));
  stream.clear(runs.counts, buckets * sizeof(uint32_t));

  launch_grid<count_groups<ByBin>>({tiles, rows}, kThreads, stream, sorting);
  launch_grid<place_bins>(rows, kThreads, stream, sorting);
  launch_grid<move_groups<ByBin>>({tiles, rows}, kThreads, stream, sorting);
  launch_grid<count_groups<ByBucket>>({sorting.spans_each, rows}, kThreads, stream, sorting);
  launch_grid<place_buckets>({bins, rows}, kThreads, stream, sorting);
  launch_grid<move_groups<ByBucket>>({sorting.spans_each, rows}, kThreads, stream, sorting);
  return runs;
}

}  // namespace filprove::cuda
