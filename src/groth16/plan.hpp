// Where a key lives and how large each step's buffers are: a pure function of the circuit and the budgets.
#pragma once

#include <array>
#include <cstdint>

#include "base/sizes.hpp"
#include "groth16/key_source.hpp"

namespace filprove::groth16 {

inline constexpr uint32_t kMaxBatch = 16;
inline constexpr unsigned kMaxGpuDomainLog2 = 28;
inline constexpr uint32_t kChunkBuffers = 4;
inline constexpr uint64_t kMaxPieceBytes = 24 * kMiB;  // a whole number of points of either group

// The VRAM that a process takes on a card before it loads any key: CUDA's context, the kernels and their tables.
inline constexpr uint64_t kContextBytes = 640 * kMiB;

struct Budget {
  uint64_t device_bytes = 0;
  uint64_t host_bytes = 0;
  bool may_reread = false;     // whether points that fit neither may be read from the key's source at each use
  Form form = Form::official;  // of that source
  bool with_b1 = true;         // whether b_g1 is loaded and summed. Only a proof with given r and s needs it
};

// Each list's first points stay in VRAM, the next in pinned host memory, and the last are read at each use.
struct Placement {
  uint64_t resident = 0, pinned = 0, reread = 0;
};

struct Plan {
  // What the loaded key takes in all, with its circuit's matrices, its witnesses' slots and its arena.
  uint64_t device_bytes = 0;
  uint64_t host_bytes = 0;

  uint32_t batch = 1;  // the most witnesses in one call of Backend::sums
  Form form = Form::official;
  bool with_b1 = true;

  // How many points of a list the loaded key has.
  uint64_t points(const r1cs::Circuit& circuit, List list) const {
    return list == List::b_g1 && !with_b1 ? 0 : length(circuit, list, form);
  }

  // The rest concerns a GPU only.
  std::array<Placement, kLists.size()> lists{};
  uint64_t chunk_bytes = 0;  // each of the buffers for points that are not resident
  uint64_t piece_bytes = 0;  // those are pinned and read in such pieces, counted from the start of their list

  // Witnesses that stay in VRAM between steps. A larger batch is put into the arena. With no slot at all, the rows are
  // evaluated from a window that slides over the wide values.
  uint32_t witness_slots = 0;
  uint32_t window_values = 0;

  bool parks = false;  // whether one of the quotient's two vectors waits in host memory

  uint64_t circuit_bytes = 0;  // the matrices, the masks and the slots
  uint64_t arena_bytes = 0;    // the scratch space that each step borrows. An MSM takes all that is left of it

  const Placement& operator[](List list) const { return lists[size_t(list)]; }
  bool streams() const { return chunk_bytes != 0; }
  uint64_t buffer_bytes() const { return kChunkBuffers * round_up(chunk_bytes, 256); }

  // The key's bytes in each place.
  Placement key_bytes() const;
  bool rereads() const { return key_bytes().reread != 0; }
};

// How many wide values, from the first on, cover the inputs and all that any section imports.
uint32_t shared_wide_values(const r1cs::Circuit& circuit);

// A backend's guards against its caller. Both fail with Fault::internal.
void require_form(const KeySource& source, const Plan& plan);
void require_official(Form form);

// The fastest plan for a GPU within the budget, for batches of up to `batch` witnesses. Throws Fault::memory, with the
// numbers, if there is none.
Plan plan_for_gpu(const r1cs::Circuit& circuit, uint32_t batch, Budget budget);

}  // namespace filprove::groth16
