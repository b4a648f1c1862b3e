#include "cuda/bus.hpp"

#include <chrono>
#include <cstring>
#include <thread>

namespace filprove::cuda {
namespace {

constexpr size_t kMostUploaders = 8;  // They only copy.

}  // namespace

Bus::Bus(int ordinal, ThreadPool& pool, Rank rank, std::optional<uint64_t> upload_limit)
    : ordinal_(ordinal),
      pool_(pool),
      uploaders_(std::min(pool.size(), kMostUploaders)),
      stagings_([rank] { return std::make_unique<Staging>(rank); }),
      upload_limit_(upload_limit) {}

void Bus::throttled(cudaStream_t stream, size_t bytes, const std::function<void()>& upload) const {
  if (!upload_limit_) return upload();
  struct Pause {
    std::chrono::duration<double> length;
    std::chrono::steady_clock::time_point start;
  };
  const auto begin = [](void* pause) { static_cast<Pause*>(pause)->start = std::chrono::steady_clock::now(); };
  const auto end = [](void* data) {
    const std::unique_ptr<Pause> pause(static_cast<Pause*>(data));
    std::this_thread::sleep_until(pause->start + pause->length);
  };
  auto* pause = new Pause{std::chrono::duration<double>(double(bytes) / double(*upload_limit_)), {}};
  check(cudaLaunchHostFunc(stream, begin, pause), "limiting an upload");
  upload();
  check(cudaLaunchHostFunc(stream, end, pause), "limiting an upload");
}

void Bus::for_pieces(size_t bytes, size_t piece_bytes, const Move& move, size_t most_threads) {
  for_pieces_on(pool_, bytes, piece_bytes, move, most_threads);
}

void Bus::for_pieces_on(ThreadPool& threads, size_t bytes, size_t piece_bytes, const Move& move, size_t most_threads) {
  std::atomic<size_t> next = 0;
  threads.for_each(std::min(most_threads, ceil_div(bytes, piece_bytes)), [&](size_t) {
    use_device(ordinal_);
    for (size_t offset = 0; (offset = next.fetch_add(piece_bytes)) < bytes;) {
      try {
        move(*stagings_.borrow(), offset, std::min(piece_bytes, bytes - offset));
      } catch (...) {
        next = bytes;
        throw;
      }
    }
  });
}

void Bus::upload(void* to, std::span<const std::byte> from) {
  for_pieces_on(
      uploaders_, from.size(), Staging::kBytes,
      [&](Staging& staging, size_t offset, size_t bytes) {
        std::memcpy(staging.data(), &from[offset], bytes);
        copy(staging.stream, static_cast<std::byte*>(to) + offset, staging.data(), bytes);
        staging.stream.finish();
      },
      kMostUploaders);
}

}  // namespace filprove::cuda
