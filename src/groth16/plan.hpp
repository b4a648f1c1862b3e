// Where a key lives and how large each step's buffers are: a pure function of the circuit and the budgets.
#pragma once

#include <array>
#include <cstdint>

#include "groth16/key_source.hpp"

namespace filprove::groth16 {

inline constexpr uint32_t kMaxBatch = 16;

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
  uint32_t chunk_points = 0;                       // points in one streamed chunk
  uint32_t sort_entries = 0;                       // digits that an MSM sorts at a time
  uint64_t bucket_bytes = 0;                       // room for the buckets of the MSMs that are under way
  uint64_t arena_bytes = 0;                        // the scratch space that each step borrows

  bool streams() const { return chunk_points != 0; }
};

// The fastest plan for a GPU within the budget, for batches of up to `batch` witnesses. Throws Fault::memory, with the
// numbers, if there is none.
Plan plan_for_gpu(const r1cs::Circuit& circuit, uint32_t batch, Budget budget);

}  // namespace filprove::groth16
