// Moving data to and from a card beside its kernels: in pieces, through pinned buffers, on many threads.
#pragma once

#include <atomic>
#include <optional>

#include "base/thread_pool.hpp"
#include "cuda/lender.hpp"
#include "cuda/runtime.hpp"
#include "groth16/plan.hpp"

namespace filprove::cuda {

// One thread's pinned buffer, with a stream for the copies and kernels that use it.
struct Staging {
  static constexpr size_t kBytes = groth16::kMaxPieceBytes;

  explicit Staging(Rank rank) : stream(rank), memory(kBytes + sizeof(uint32_t)) {}

  uint8_t* data() const { return memory.as<uint8_t>(); }
  uint32_t* bad_point() const { return reinterpret_cast<uint32_t*>(data() + kBytes); }  // for a kernel to write

  Stream stream;
  PinnedMemory memory;
};

class Bus {
 public:
  static constexpr size_t kMostThreads = 16;  // More would only pin more memory.

  Bus(int ordinal, ThreadPool& pool, Rank rank, std::optional<uint64_t> upload_limit = {});

  int ordinal() const { return ordinal_; }
  ThreadPool& pool() const { return pool_; }

  // Copies between pinned memory and VRAM.
  void copy(const Stream& stream, void* to, const void* from, size_t bytes) {
    stream.copy(to, from, bytes);
    count(bytes);
  }
  void count(size_t bytes) { bytes_moved_ += bytes; }
  uint64_t bytes_moved() const { return bytes_moved_; }

  // Makes the copies that `upload` puts on the stream last as long as the upload limit asks, if there is one.
  void throttled(cudaStream_t stream, size_t bytes, const std::function<void()>& upload) const;

  // Cuts `bytes` into pieces of at most `piece_bytes` and calls `move` for each, in parallel, with the card current.
  using Move = std::function<void(Staging& staging, size_t offset, size_t bytes)>;
  void for_pieces(size_t bytes, size_t piece_bytes, const Move& move, size_t most_threads = kMostThreads);

  // Returns when the data has arrived. It has threads of its own: the card waits for it, and the pool may be busy with
  // the rest of the same witness.
  void upload(void* to, std::span<const std::byte> from);

  // Puts a copy of a contiguous range into the arena.
  template <class Range>
  const auto* place(Arena& arena, const Range& range) {
    auto* copy = arena.take<std::remove_cvref_t<decltype(range[0])>>(range.size());
    upload(copy, std::as_bytes(std::span(range)));
    return copy;
  }

 private:
  void for_pieces_on(ThreadPool& threads, size_t bytes, size_t piece_bytes, const Move& move, size_t most_threads);

  int ordinal_;
  ThreadPool& pool_;
  ThreadPool uploaders_;
  Lender<Staging> stagings_;
  std::optional<uint64_t> upload_limit_;
  std::atomic<uint64_t> bytes_moved_ = 0;
};

}  // namespace filprove::cuda
