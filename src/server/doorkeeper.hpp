// Decides who may connect, before a byte of theirs is read.
#pragma once

#include <atomic>
#include <chrono>
#include <vector>

#include "server/network.hpp"

namespace filprove::server {

// Any thread may call any method.
class Doorkeeper {
 public:
  explicit Doorkeeper(std::vector<Network> allowed) : allowed_(std::move(allowed)) {}  // none for everybody

  // A Unix socket's peer always is admitted: the file's mode has let it in. Refusals are logged, one in ten seconds.
  bool admits(int connection);

  uint64_t refusals() const { return refusals_; }

 private:
  const std::vector<Network> allowed_;
  std::atomic<uint64_t> refusals_ = 0;
  std::atomic<std::chrono::steady_clock::time_point> quiet_until_{};
};

}  // namespace filprove::server
