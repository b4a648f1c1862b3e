// Decides who may connect, before a byte of theirs is read.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <vector>

#include "server/network.hpp"

namespace filprove::server {

// Any thread may call any method.
class AccessList {
 public:
  // No networks means everybody.
  AccessList(std::vector<Network> allowed, std::function<void()> on_refusal)
      : allowed_(std::move(allowed)), on_refusal_(std::move(on_refusal)) {}

  // A Unix socket's peer always is admitted: the file's mode has let it in. Refusals are logged, one in ten seconds.
  bool admits(int connection);

  void replace(std::vector<Network> allowed);

 private:
  std::mutex mutex_;
  std::vector<Network> allowed_;
  const std::function<void()> on_refusal_;
  std::atomic<std::chrono::steady_clock::time_point> quiet_until_{};
};

}  // namespace filprove::server
