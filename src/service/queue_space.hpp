// The memory that the requests of unfinished jobs may take. Sealing has one queue, and each kind of PoSt its own.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>

#include "service/submission.hpp"

namespace filprove::service {

// Any thread may call any method.
class QueueSpace {
 public:
  static constexpr size_t kQueues = filecoin::kKinds.size();
  static size_t queue_of(filecoin::Kind kind) { return size_t(is_post(kind) ? kind : filecoin::Kind::porep); }

  static constexpr uint64_t kWindowPostBytes = 1536 * kMiB;  // 26 full partitions
  static constexpr uint64_t kWinningPostBytes = 64 * kMiB;   // 300 requests

  explicit QueueSpace(uint64_t sealing_bytes, uint64_t window_post_bytes = kWindowPostBytes)
      : sealing_limit_(sealing_bytes), window_post_limit_(window_post_bytes) {}

  // One request's bytes, which are free again once its last copy has ended. None may outlive this object.
  struct Share;
  using Reservation = std::shared_ptr<const Share>;

  // Null if the queue is full. An empty queue takes a request of any size.
  Reservation reserve(filecoin::Kind kind, uint64_t bytes);
  std::string why_full(filecoin::Kind kind, uint64_t bytes) const;

  uint64_t reserved_bytes() const;

 private:
  uint64_t limit_for(filecoin::Kind kind) const;

  const uint64_t sealing_limit_, window_post_limit_;
  mutable std::mutex mutex_;
  std::array<uint64_t, kQueues> reserved_{};
};

}  // namespace filprove::service
