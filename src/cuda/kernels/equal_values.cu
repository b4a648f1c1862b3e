// Each term looks for its scalar in a hash table that is at most half full, and leads a new class if that is not there.
// A term that meets many other scalars gives up and stays alone, which is as right: so no input can make this slow.
#include "cuda/arith/integer.cuh"
#include "cuda/kernels/block_scan.cuh"
#include "cuda/kernels/equal_values.hpp"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {
namespace {

constexpr uint32_t kMostProbes = 24;
constexpr uint32_t kZeroScalar = ~0U;

struct Membership {
  uint32_t leader, rank;  // A leader has rank 0.
};

// The arrays have a part for each set.
struct Search {
  uint32_t sets, terms;
  uint32_t* slots;      // one more than a leader, or zero
  uint32_t* followers;  // by leader; once that is listed, where its members begin
  Membership* memberships;
  Classes out;

  DEVICE uint32_t point(uint32_t term) const { return term * sets + blockIdx.y; }
  DEVICE uint32_t at(uint32_t term) const { return blockIdx.y * terms + term; }
  DEVICE uint32_t entry(uint32_t term) const { return point(term) * (sizeof(RotatedPoint<1>) / sizeof(Coordinate<1>)); }
};

DEVICE uint32_t hash(const Scalar& value) {
  uint32_t mixed = 0;
#pragma unroll
  for (const uint32_t word : value.word) mixed = (mixed ^ mixed >> 15 ^ word) * 0x9e3779b1;
  return mixed;
}

__global__ void join_classes(const __grid_constant__ SetScalars scalars, const __grid_constant__ Search search) {
  const uint32_t term = thread_index(), set = blockIdx.y, size = 2 * search.terms;
  if (term >= search.terms) return;
  const Scalar value = scalars.of(set, term);
  Membership membership{term, equal(value, {}) ? kZeroScalar : 0};

  uint32_t* slots = search.slots + set * size;
  auto slot = uint32_t(uint64_t{hash(value)} * size >> 32);
  for (uint32_t probe = 0; probe < kMostProbes && membership.rank == 0; ++probe, slot = (slot + 1) % size) {
    const uint32_t held = atomicCAS(&slots[slot], 0, term + 1);
    if (held == 0) break;
    if (equal(scalars.of(set, held - 1), value)) {
      membership = {held - 1, 1 + atomicAdd(&search.followers[search.at(held - 1)], 1)};
    }
  }
  search.memberships[search.at(term)] = membership;
}

__global__ void __launch_bounds__(kBlockThreads) list_leaders(const __grid_constant__ Search search) {
  const uint32_t term = thread_index();
  const Classes& out = search.out;
  const bool leads = term < search.terms && search.memberships[search.at(term)].rank == 0;
  const uint32_t followers = leads ? search.followers[search.at(term)] : 0, members = followers + (followers != 0);

  const uint32_t place = append_places<kBlockThreads>(&out.sizes->chosen.of[blockIdx.y], leads);
  const uint32_t number = append_places<kBlockThreads>(&out.sizes->classes, members != 0);
  const uint32_t begin = append_places<kBlockThreads>(&out.sizes->members, members);
  if (leads) out.chosen[search.at(place)] = term;
  if (members == 0) return;
  out.leader_points[number] = search.point(term);
  out.members.counts[number] = members, out.members.ends[number] = begin + members;
  out.members.entries[begin] = search.entry(term);
  search.followers[search.at(term)] = begin;
}

__global__ void list_followers(const __grid_constant__ Search search) {
  const uint32_t term = thread_index();
  if (term >= search.terms) return;
  const auto [leader, rank] = search.memberships[search.at(term)];
  if (leader != term) search.out.members.entries[search.followers[search.at(leader)] + rank] = search.entry(term);
}

}  // namespace

Classes find_classes(const Stream& stream, const SetScalars& scalars, uint32_t sets, uint32_t terms, uint32_t* chosen,
                     Arena& arena) {
  const uint32_t all = sets * terms, most = all / 2;
  const Classes classes{
      .chosen = chosen,
      .leader_points = arena.take<uint32_t>(most),
      .members = {arena.take<uint32_t>(all), arena.take<uint32_t>(most), arena.take<uint32_t>(most), most},
      .sizes = arena.take<Classes::Sizes>(1)};
  Arena scratch = arena;
  auto* counters = scratch.take<uint32_t>(3 * all);
  const Search search{sets, terms, counters + all, counters, scratch.take<Membership>(all), classes};
  stream.clear(counters, 3 * sizeof(uint32_t) * all);
  stream.clear(classes.sizes, sizeof *classes.sizes);

  launch_rows<join_classes>(terms, sets, stream, scalars, search);
  launch_rows<list_leaders>(terms, sets, stream, search);
  launch_rows<list_followers>(terms, sets, stream, search);
  return classes;
}

}  // namespace filprove::cuda
