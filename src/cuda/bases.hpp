// A key's points, where its plan puts them. Each is checked and converted on the card as it comes from the source.
#pragma once

#include <functional>

#include "base/progress.hpp"
#include "cuda/bus.hpp"
#include "groth16/plan.hpp"

namespace filprove::cuda {

class Bases {
 public:
  // It borrows the arena while it loads.
  Bases(const groth16::KeySource& source, const groth16::Plan& plan, Bus& bus, Arena arena, const Progress& progress);

  // Calls `use` for chunks that together are a list's points [begin, end), in no set order. A chunk is in VRAM for the
  // work that `use` puts on the stream. Those that are not resident are uploaded into the arena while others are used.
  using Use = std::function<void(uint64_t first, uint32_t count, const void* points)>;
  void for_chunks(cudaStream_t stream, Arena arena, groth16::List list, uint64_t begin, uint64_t end, const Use& use);

  // A share in every pinned piece.
  std::shared_ptr<const void> host_copy() const;

  uint64_t count_chunks(groth16::List list, uint64_t begin, uint64_t end) const;

 private:
  // Where a range's resident and pinned points end, and how many of either kind make a chunk.
  struct Cut {
    uint64_t resident_end, pinned_end, resident_chunk, streamed_chunk;
  };
  Cut cut(groth16::List list, uint64_t begin, uint64_t end) const;

  struct Stored {
    DeviceMemory resident;
    std::vector<std::shared_ptr<const std::byte>> pinned;
  };

  struct Buffer {
    std::byte* points = nullptr;
    Event filled, used;
  };

  using Advance = std::function<void(size_t bytes)>;
  void load_pinned(groth16::List list, Arena arena, const Advance& advance);
  void read(groth16::List list, uint64_t first, uint64_t count, void* points, const Advance& advance = {});
  void land(Staging& staging, groth16::List list, uint64_t first, size_t bytes, void* points);
  void upload(Buffer& buffer, groth16::List list, uint64_t first, uint64_t count);

  const groth16::KeySource& source_;  // after loading, alive only if the plan rereads
  const groth16::Plan& plan_;
  Bus& bus_;
  std::array<Stored, groth16::kLists.size()> lists_;
  std::array<Buffer, 2> buffers_;
  Stream uploads_{Rank::transfers};
};

}  // namespace filprove::cuda
