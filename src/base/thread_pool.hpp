// A fixed number of threads, over Taskflow.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace tf {
class Executor;
}

namespace filprove {

class ThreadPool {
 public:
  explicit ThreadPool(size_t threads);
  ~ThreadPool();  // Waits for every task.

  size_t size() const;

  // Runs `task` on a thread of the pool, some time later. It must not throw.
  void submit(std::function<void()> task);

  // Calls body(0) ... body(count − 1), on the calling thread and at most size() − 1 others, and returns when all have
  // ended. Since the caller works too, loops may nest, and a loop goes on even when the pool is busy. After an
  // exception no more calls begin, and the one from the lowest index is thrown again here.
  void for_each(size_t count, const std::function<void(size_t index)>& body);

  // The same over [0, count) cut into ranges of at most `grain`.
  void for_ranges(size_t count, size_t grain, const std::function<void(size_t begin, size_t end)>& body);

 private:
  std::unique_ptr<tf::Executor> executor_;
};

}  // namespace filprove
