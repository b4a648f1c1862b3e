// A key's points, where its plan puts them. Each is checked and converted on the card as it comes from the source.
#pragma once

#include <functional>

#include "base/progress.hpp"
#include "cuda/bus.hpp"
#include "cuda/needs.hpp"
#include "groth16/pinned_points.hpp"

namespace filprove::cuda {

// Hears of bytes that are done, from any thread.
using Advance = std::function<void(size_t bytes)>;
Advance counting(const Progress& progress, uint64_t total);

// Points visit a card once on their way into pinned memory, to be checked and converted.
struct PinningRoute {
  Bus& bus;
  void* buffer;  // in VRAM, for half a piece rounded up to a G2 point
  size_t threads;
};

// As Backend::pin.
void pin_points(const groth16::KeySource& source, const groth16::PinnedRanges& ranges, groth16::PinnedPoints& points,
                const PinningRoute& route, const Advance& advance);

class Bases {
 public:
  // As Backend::load. It borrows the arena meanwhile.
  Bases(const groth16::KeySource& source, const groth16::Plan& plan, Bus& bus, Arena arena, const Progress& progress,
        std::shared_ptr<const groth16::PinnedPoints> shared);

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
    bool is_pinned(const Needs& chunk) const { return chunk[0].begin < pinned_end_; }
    void free_buffer_for(size_t chunk) const;

    Bases& bases_;
    cudaStream_t stream_;
    groth16::List list_;
    uint64_t pinned_end_;                     // as it was when the sweep was made
    std::vector<Needs> resident_, streamed_;  // each chunk's needed parts
  };

 private:
  struct Buffer {
    std::byte* points = nullptr;
    Event filled, used;
  };

  uint64_t pinned_end(groth16::List list) const;
  void read(groth16::List list, const Needs& chunk, void* points, const Advance& advance = {});
  void upload(Buffer& buffer, groth16::List list, const Needs& chunk);

  const groth16::KeySource& source_;  // after loading, alive only if some points are read from it
  const groth16::Plan& plan_;
  Bus& bus_;
  std::array<DeviceMemory, groth16::kLists.size()> resident_;
  std::shared_ptr<const groth16::PinnedPoints> pinned_;
  std::array<Buffer, groth16::kChunkBuffers> buffers_;
  Stream uploads_{Rank::transfers};
};

}  // namespace filprove::cuda
