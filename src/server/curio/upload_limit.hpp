// Lets only so many requests be uploaded and parsed at once, so that a burst waits in its senders' memory.
//
// What a request is, and how large, shows only once it has been read. So the newest goes first: a PoSt that comes after
// a burst of sealing calls waits for one of them, not for all.
#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "base/clock.hpp"

namespace filprove::server {

// It has no thread. Any thread may call any method, and each may begin uploads.
class UploadLimit {
 public:
  static constexpr std::chrono::seconds kPatience{1};     // If no upload has begun for so long, one more may.
  static constexpr std::chrono::seconds kLongestWait{5};  // of any request, since it may be a PoSt

  using Now = std::function<Clock::time_point()>;
  explicit UploadLimit(size_t most, Now now = Clock::now) : most_(most), now_(std::move(now)) {}

  // `begin` is called once, now or later, and must not block. If it returns true, finish() must follow.
  void wait(std::function<bool()> begin);
  void finish();

  void begin_what_is_due();  // Call it several times a second.

 private:
  struct Waiting {
    Clock::time_point since;
    std::function<bool()> begin;
  };

  std::function<bool()> take_next();

  const size_t most_;
  const Now now_;
  std::mutex mutex_;
  std::deque<Waiting> waiting_;
  size_t under_way_ = 0;
  Clock::time_point last_begun_;
};

}  // namespace filprove::server
