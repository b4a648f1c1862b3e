// A counting sort of the runs by length. A block counts in shared memory, and touches each global counter once.
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/slices.hpp"

namespace filprove::cuda {
namespace {

using groth16::kLongestSlice;

constexpr uint32_t kThreadRuns = 8;
static_assert(kLongestSlice < kBlockThreads);

DEVICE uint32_t own_run(uint32_t k) { return (blockIdx.x * kThreadRuns + k) * kBlockThreads + threadIdx.x; }

// Both counts move at once, so crowded runs and their extras are in the same order.
DEVICE Census::Crowding add_crowded(Census::Crowding& crowding, uint32_t extras) {
  const unsigned long long before = atomicAdd(reinterpret_cast<unsigned long long*>(&crowding), 1ULL << 32 | extras);
  return {uint32_t(before), uint32_t(before >> 32)};
}

// Adds the block's own slices to a census, and gives each its rank among those of its length.
DEVICE void rank_runs(const Runs& runs, Cut cut, Census* census, uint32_t (&counts)[kThreadRuns],
                      uint32_t (&ranks)[kThreadRuns]) {
  __shared__ uint32_t of_length[kLongestSlice + 1];
  const bool has_length = threadIdx.x <= kLongestSlice;
  if (has_length) of_length[threadIdx.x] = 0;
#pragma unroll
  for (uint32_t k = 0; k < kThreadRuns; ++k) counts[k] = own_run(k) < runs.buckets ? runs.counts[own_run(k)] : 0;
  __syncthreads();
#pragma unroll
  for (uint32_t k = 0; k < kThreadRuns; ++k)
    ranks[k] = counts[k] != 0 ? atomicAdd(&of_length[cut.own(counts[k])], 1) : 0;
  __syncthreads();
  if (has_length && of_length[threadIdx.x] != 0) {
    of_length[threadIdx.x] = atomicAdd(&census->own[threadIdx.x], of_length[threadIdx.x]);
  }
  __syncthreads();
#pragma unroll
  for (uint32_t k = 0; k < kThreadRuns; ++k) ranks[k] += of_length[cut.own(counts[k])];
}

__global__ void __launch_bounds__(kBlockThreads) count_slices(Runs runs, Cut cut, Census* census) {
  uint32_t counts[kThreadRuns], ranks[kThreadRuns];
  rank_runs(runs, cut, census, counts, ranks);
#pragma unroll
  for (const uint32_t count : counts) {
    if (cut.extras(count) != 0) add_crowded(census->crowding, cut.extras(count));
  }
}

// `firsts` has the number of the first own slice of each length.
__global__ void __launch_bounds__(kBlockThreads)
    list_own(Runs runs, Slices slices, const __grid_constant__ Census firsts, Census* counters) {
  const Cut cut = slices.cut;
  uint32_t counts[kThreadRuns], ranks[kThreadRuns];
  rank_runs(runs, cut, counters, counts, ranks);
#pragma unroll
  for (uint32_t k = 0; k < kThreadRuns; ++k) {
    if (counts[k] == 0) continue;
    const uint32_t bucket = own_run(k), length = cut.own(counts[k]);
    const uint32_t begin = runs.ends[bucket] - counts[k] - cut.continues;
    slices.all[firsts.own[length] + ranks[k]] = {begin, length, bucket};
    if (cut.extras(counts[k]) == 0) continue;
    const Census::Crowding before = add_crowded(counters->crowding, cut.extras(counts[k]));
    slices.crowded[before.runs] = {bucket, before.extras, begin + length};
  }
}

__global__ void list_extras(Slices slices) {
  const uint32_t extra = thread_index();
  if (!slices.is_extra(extra)) return;
  uint32_t run = 0;
  for (uint32_t step = 1U << (31 - __clz(int(slices.crowding.runs))); step != 0; step /= 2) {
    if (run + step < slices.crowding.runs && slices.crowded[run + step].first_extra <= extra) run += step;
  }
  const CrowdedRun crowded = slices.crowded[run];
  const uint32_t length = slices.cut.longest;
  slices.all[extra] = {crowded.first_entry + (extra - crowded.first_extra) * length, length, crowded.bucket};
  slices.extra_keys[extra] = run + 1;
}

}  // namespace

void take_census(cudaStream_t stream, const Runs& runs, Cut cut, Census* census) {
  launch<count_slices>(ceil_div(runs.buckets, kThreadRuns), stream, runs, cut, census);
}

void cut_runs(cudaStream_t stream, const Runs& runs, const Census& census, const Slices& slices, Census* counters) {
  Census firsts{};
  for (uint32_t length = kLongestSlice, next = census.crowding.extras; length != 0; next += census.own[length--]) {
    firsts.own[length] = next;
  }
  launch<list_own>(ceil_div(runs.buckets, kThreadRuns), stream, runs, slices, firsts, counters);
  launch<list_extras>(census.crowding.extras, stream, slices);
}

}  // namespace filprove::cuda
