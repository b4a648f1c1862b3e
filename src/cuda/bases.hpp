// A key's points, where its plan puts them. Each is checked and converted on the card as it comes from the source.
#pragma once

#include <functional>

#include "base/progress.hpp"
#include "cuda/bus.hpp"
#include "cuda/needs.hpp"
#include "groth16/plan.hpp"

namespace filprove::cuda {

class Bases {
 public:
  // It borrows the arena while it loads.
  Bases(const groth16::KeySource& source, const groth16::Plan& plan, Bus& bus, Arena arena, const Progress& progress);

  // One sweep over the needed points of a list. Those that are not resident pass through `buffers`, and are uploaded
  // while others are used: the first as soon as the stream has done all that came before the sweep was made. No two
  // sweeps may be under way at once.
  class Sweep {
   public:
    Sweep(Bases& bases, cudaStream_t stream, Arena buffers, groth16::List list, const Needs& needs);

    size_t chunks() const { return resident_.size() + streamed_.size(); }

    // Calls `use` for each chunk, in no set order. Its needed points are in VRAM for the work that `use` puts on the
    // stream, and its others may be anything.
    using Use = std::function<void(uint64_t first, uint32_t count, const void* points)>;
    void run(const Use& use) const;

   private:
    bool is_pinned(const Needs& chunk) const;
    void free_buffer_for(size_t chunk) const;

    Bases& bases_;
    cudaStream_t stream_;
    groth16::List list_;
    std::vector<Needs> resident_, streamed_;  // each chunk's needed parts
  };

  // A share in every pinned piece.
  std::shared_ptr<const void> host_copy() const;

 private:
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
  void read(groth16::List list, const Needs& chunk, void* points, const Advance& advance = {});
  void land(Staging& staging, groth16::List list, uint64_t first, size_t bytes, void* points);
  void upload(Buffer& buffer, groth16::List list, const Needs& chunk);

  const groth16::KeySource& source_;  // after loading, alive only if the plan rereads
  const groth16::Plan& plan_;
  Bus& bus_;
  std::array<Stored, groth16::kLists.size()> lists_;
  std::array<Buffer, groth16::kChunkBuffers> buffers_;
  Stream uploads_{Rank::transfers};
};

}  // namespace filprove::cuda
