// One thread a term or variable.
#include "cuda/arith/bits.cuh"
#include "cuda/arith/eisenstein.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/terms.hpp"

namespace filprove::cuda {
namespace {

using groth16::Windows;

static_assert(Windows::of(Windows::kFewest).buckets_each() <= KeyTable::kMostBuckets);

__global__ void picks(Stretch stretch, MaskView terms, MaskView with_scalar, Picks out) {
  const uint32_t v = stretch.begin + thread_index();
  if (v >= stretch.end || !contains(terms, v)) return;
  const uint32_t term = rank(terms, v) - rank(terms, stretch.begin);
  out.scalars[term] = rank(with_scalar, v);
  out.points[term] = rank(stretch.density, v) - stretch.first_point;
}

__global__ void __launch_bounds__(kBlockThreads)
    digits(const __grid_constant__ SetScalars scalars, const __grid_constant__ SetSizes sizes, Base base,
           KeyTable table) {
  const uint32_t i = thread_index(), set = blockIdx.y;
  if (i >= table.length) return;
  Fr32 scalar{};
  if (i < sizes.of[set]) scalar = {scalars.of(set, table.chosen != nullptr ? table.chosen[set * table.stride + i] : i)};
  Digits digits(scalar, base);
#pragma unroll 1
  for (uint32_t row = set * table.windows; row < (set + 1) * table.windows; ++row) {
    table.keys[row * table.length + i] = digits.next().key();
  }
}

__global__ void patterns(Stretch stretch, const __grid_constant__ BatchBits batch, uint32_t* keys) {
  const uint32_t v = stretch.begin + thread_index();
  if (v >= stretch.end || !contains(stretch.density, v)) return;
  const bool usual = batch.usual != nullptr && bit(batch.usual, v);
  uint32_t pattern = 0;
  for (uint32_t w = 0; w < batch.count; ++w) pattern |= uint32_t{bit(batch.bits[w], v) != usual} << w;
  keys[rank(stretch.density, v) - stretch.first_point] = pattern == 0 ? Key::kNone : Key::of(pattern, 0, usual);
}

// Every line has room for the longest.
__global__ void lines(Windows windows, uint32_t coordinates, Runs runs) {
  const uint32_t room = windows.longest_line(), k = thread_index() % room, row = blockIdx.y / 2;
  const Line line{thread_index() / room, blockIdx.y % 2 == 1};
  if (line.number >> windows.line_bits() != 0) return;
  const uint32_t size = line.size(windows), begin = (blockIdx.y * (windows.last_ring() + 1) + line.number) * room;
  if (k < size) runs.entries[begin + k] = (row * windows.buckets_each() + line.bucket(k)) * coordinates;
  if (k != 0) return;
  const uint32_t run = blockIdx.y << windows.line_bits() | line.number;
  runs.counts[run] = size, runs.ends[run] = begin + size;
}

}  // namespace

void pick_terms(cudaStream_t stream, Stretch stretch, MaskView terms, MaskView with_scalar, Picks out) {
  launch<picks>(stretch.end - stretch.begin, stream, stretch, terms, with_scalar, out);
}

void list_digits(cudaStream_t stream, const SetScalars& scalars, const SetSizes& sizes, Windows windows,
                 const KeyTable& table) {
  launch_rows<digits>(table.length, table.sets, stream, scalars, sizes, Base::of(windows), table);
}

void list_patterns(cudaStream_t stream, Stretch stretch, const BatchBits& batch, uint32_t* keys) {
  launch<patterns>(stretch.end - stretch.begin, stream, stretch, batch, keys);
}

Runs list_lines(cudaStream_t stream, Windows windows, uint32_t rows, uint32_t coordinates, Arena& arena) {
  const uint32_t count = 2 * rows << windows.line_bits();
  const Runs runs{arena.take<uint32_t>(2 * rows * (windows.last_ring() + 1) * windows.longest_line()),
                  arena.take<uint32_t>(count), arena.take<uint32_t>(count), count};
  launch_rows<lines>(windows.longest_line() << windows.line_bits(), 2 * rows, stream, windows, coordinates, runs);
  return runs;
}

}  // namespace filprove::cuda
