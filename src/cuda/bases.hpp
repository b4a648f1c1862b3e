// A key's points: the first part of each list in VRAM, the rest in pinned host memory, both checked and converted.
#pragma once

#include <functional>
#include <mutex>

#include "base/progress.hpp"
#include "cuda/bus.hpp"
#include "cuda/layout.hpp"
#include "groth16/plan.hpp"

namespace filprove::cuda {

class Bases {
 public:
  Bases(const groth16::KeySource& source, const r1cs::Circuit& circuit, const groth16::Plan& plan, Bus& bus,
        const Progress& progress);

  // Calls `use` for consecutive chunks of a list's points [begin, end), of at most `max_points` each. The chunk is in
  // VRAM for the work that `use` puts on the stream. A streamed chunk is uploaded while the kernels of the last one
  // run.
  using Use = std::function<void(uint64_t first, uint32_t count, const void* points)>;
  void for_chunks(cudaStream_t stream, groth16::List list, uint64_t begin, uint64_t end, uint32_t max_points,
                  const Use& use);

 private:
  struct Placed {
    uint64_t resident_points = 0;
    DeviceMemory resident;
    std::vector<std::unique_ptr<PinnedMemory>> streamed;  // of piece_bytes_ each
  };

  struct Chunk {
    DeviceMemory points;
    Event filled, used;
  };

  void load(const groth16::KeySource& source, groth16::List list, uint64_t length, Bus& bus,
            const std::function<void(size_t bytes)>& advance);
  void fill(Chunk& chunk, const Placed& placed, size_t offset, size_t bytes);

  std::array<Placed, groth16::kLists.size()> lists_;
  size_t piece_bytes_;
  std::array<Chunk, 2> chunks_;
  size_t next_chunk_ = 0;
  Stream uploads_{false};
};

}  // namespace filprove::cuda
