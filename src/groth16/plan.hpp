// Where a key lives and how large each step's buffers are: a pure function of the circuit and the budgets.
#pragma once

#include <array>
#include <cstdint>

#include "groth16/key_source.hpp"

namespace filprove::groth16 {

inline constexpr uint32_t kMaxBatch = 16;
inline constexpr unsigned kMaxGpuDomainLog2 = 28;

struct Budget {
  uint64_t device_bytes = 0;
  uint64_t host_bytes = 0;
};

struct Plan {
  // What the loaded key takes in all, with its circuit's matrices, its witnesses' slots and its arena.
  uint64_t device_bytes = 0;
  uint64_t host_bytes = 0;

  uint32_t batch = 1;  // the most witnesses in one call of Backend::sums

  // The rest concerns a GPU only.
  std::array<uint64_t, kLists.size()> resident{};  // how many points of each list stay in VRAM; the rest is streamed
  uint64_t chunk_bytes = 0;                        // each of the two buffers for streamed points
  uint32_t witness_slots = 0;
  uint64_t circuit_bytes = 0;          // the matrices, the masks and those slots
  uint32_t sort_entries = 0;           // digits that an MSM sorts at a time
  uint64_t quotient_bucket_bytes = 0;  // room for the buckets of H
  uint64_t sums_bucket_bytes = 0;      // room for the buckets of one list, for the whole batch
  uint64_t arena_bytes = 0;            // the scratch space that each step borrows

  bool streams() const { return chunk_bytes != 0; }
};

// What the radix sort may use beside its entries.
constexpr uint64_t sort_scratch_bytes(uint64_t entries) { return entries + (uint64_t{64} << 10); }

// The fastest plan for a GPU within the budget, for batches of up to `batch` witnesses. Throws Fault::memory, with the
// numbers, if there is none.
Plan plan_for_gpu(const r1cs::Circuit& circuit, uint32_t batch, Budget budget);

}  // namespace filprove::groth16
