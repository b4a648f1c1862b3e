#include "server/curio/upload_limit.hpp"

#include <algorithm>

namespace filprove::server {

void UploadLimit::wait(std::function<bool()> begin) {
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back({now_(), std::move(begin)});
  }
  begin_what_is_due();
}

void UploadLimit::finish() {
  {
    const std::lock_guard lock(mutex_);
    --under_way_;
  }
  begin_what_is_due();
}

void UploadLimit::begin_what_is_due() {
  while (const std::function<bool()> begin = take_next()) {
    if (begin()) continue;
    const std::lock_guard lock(mutex_);
    --under_way_;
  }
}

std::function<bool()> UploadLimit::take_next() {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) return nullptr;
  const Clock::time_point now = now_(), oldest = waiting_.front().since;
  const bool is_overdue = now - oldest >= kLongestWait;
  if (under_way_ >= most_ && !is_overdue && now - std::max(last_begun_, oldest) < kPatience) return nullptr;

  const auto next = is_overdue ? waiting_.begin() : waiting_.end() - 1;
  std::function<bool()> begin = std::move(next->begin);
  waiting_.erase(next);
  ++under_way_;
  last_begun_ = now;
  return begin;
}

}  // namespace filprove::server
