// One thread a term or variable. All these kernels are bound by memory, so the scalars can stay in Montgomery form:
// taking one out of it again for each pass hides behind the reading.
#include "cuda/arith/bits.cuh"
#include "cuda/arith/field.cuh"
#include "cuda/kernels/entries.hpp"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {
namespace {

using groth16::Windows;

__global__ void digits(Terms terms, Windows windows, uint32_t begin, uint32_t end, EntryList out) {
  const uint32_t i = thread_index(), term = terms.first + i;
  if (i >= terms.count) return;
  const Pick pick = terms.picks != nullptr ? terms.picks[term] : Pick{term, term};
  const Words<8> integer = Fr32{terms.scalars[pick.scalar]}.integer();
  for (uint32_t window = begin; window < end; ++window) {
    const int32_t digit = signed_digit(integer, windows.first_bit(window), windows.width(window));
    const uint32_t key = digit == 0 ? 0 : windows.first_bucket(window) - windows.first_bucket(begin) + abs(digit);
    out.set((window - begin) * terms.count + i, key, digit < 0 ? pick.point | Entries::kNegate : pick.point);
  }
}

__global__ void repeats(const Pick* picks, uint32_t count, uint32_t first, uint32_t period, EntryList out) {
  const uint32_t i = thread_index();
  if (i < count) out.set(i, (picks[i].scalar - first) % period + 1, picks[i].point);
}

__global__ void wide_picks(Stretch stretch, MaskView wide, MaskView both, Pick* out) {
  const uint32_t v = stretch.begin + thread_index();
  if (v >= stretch.end || !bit(both.words, v)) return;
  out[rank(both, v) - rank(both, stretch.begin)] = {rank(wide, v), rank(stretch.density, v) - stretch.first_point};
}

__global__ void patterns(Stretch stretch, const __grid_constant__ BatchBits batch, EntryList out) {
  const uint32_t v = stretch.begin + thread_index();
  if (v >= stretch.end || !bit(stretch.density.words, v)) return;
  uint32_t pattern = 0;
  for (uint32_t w = 0; w < batch.count; ++w) pattern |= uint32_t{bit(batch.bits[w], v)} << w;
  const uint32_t point = rank(stretch.density, v) - stretch.first_point;
  out.set(point, pattern, point);
}

}  // namespace

void list_digits(cudaStream_t stream, Terms terms, Windows windows, uint32_t begin, uint32_t end, EntryList out) {
  launch<digits>(terms.count, stream, terms, windows, begin, end, out);
}

void list_repeats(cudaStream_t stream, const Pick* picks, uint32_t count, uint32_t first, uint32_t period,
                  EntryList out) {
  launch<repeats>(count, stream, picks, count, first, period, out);
}

void pick_wide(cudaStream_t stream, Stretch stretch, MaskView wide, MaskView both, Pick* out) {
  launch<wide_picks>(stretch.end - stretch.begin, stream, stretch, wide, both, out);
}

void list_patterns(cudaStream_t stream, Stretch stretch, const BatchBits& batch, EntryList out) {
  launch<patterns>(stretch.end - stretch.begin, stream, stretch, batch, out);
}

}  // namespace filprove::cuda
