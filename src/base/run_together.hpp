#pragma once

#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/error.hpp"

namespace filprove {

// Runs work(0) ... work(count − 1), each on a thread of its own. The first that fails stops the others, and is thrown.
inline void run_together(size_t count, const std::stop_token& stop,
                         const std::function<void(size_t, std::stop_source&)>& work) {
  std::stop_source all;
  const std::stop_callback stops_all(stop, [&] { all.request_stop(); });
  std::exception_ptr first;
  const auto run = [&](size_t index) {
    try {
      work(index, all);
    } catch (...) {
      if (all.request_stop()) first = std::current_exception();
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (size_t index = 0; index < count; ++index) threads.emplace_back(run, index);
  threads.clear();
  if (first) std::rethrow_exception(first);
  if (stop.stop_requested()) fail(Fault::cancelled, "the call was cancelled");
}

}  // namespace filprove
