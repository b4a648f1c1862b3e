#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/log.hpp"

namespace filprove::service {

// A thread that calls `tick` at once, and then after each pause, until this object ends.
class Ticker {
 public:
  Ticker(std::chrono::milliseconds pause, std::function<void()> tick)
      : thread_([pause, tick = std::move(tick)](const std::stop_token& stop) {
          std::mutex mutex;
          std::condition_variable_any stopped;
          std::unique_lock lock(mutex);
          while (!stop.stop_requested()) {
            try {
              tick();
            } catch (const std::exception& error) {
              log::warn("a look at the daemon's health failed: {}", error.what());
            }
            stopped.wait_for(lock, stop, pause, [] { return false; });
          }
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace filprove::service
