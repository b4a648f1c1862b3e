#include "base/thread_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <taskflow/taskflow.hpp>
#include <utility>

namespace filprove {
namespace {

// Taskflow's own loop is as fast, but its caller only waits, and its threads finish one loop before they join another.
// With it, a small PoSt's witness that takes 0.02 s waited 6 s for a large witness. Here the caller works too.
//
// One for_each. Helpers that start after it has ended find no index left, and never touch `body`.
class Loop {
 public:
  Loop(size_t count, const std::function<void(size_t)>& body) : body_(body), count_(count) {}

  void work() {
    std::unique_lock lock(mutex_);
    while (next_ < count_ && !failed_) {
      const size_t index = next_++;
      ++running_;
      lock.unlock();
      try {
        body_(index);
        lock.lock();
      } catch (...) {
        lock.lock();
        if (!failed_ || index < failed_index_) {
          error_ = std::current_exception();
          failed_index_ = index;
        }
        failed_ = true;
      }
      --running_;
    }
    if (running_ == 0) idle_.notify_all();
  }

  void join() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return running_ == 0; });
    if (failed_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  const std::function<void(size_t)>& body_;
  const size_t count_;
  std::mutex mutex_;
  std::condition_variable idle_;
  size_t next_ = 0;
  size_t running_ = 0;
  bool failed_ = false;
  size_t failed_index_ = 0;
  std::exception_ptr error_;
};

}  // namespace

ThreadPool::ThreadPool(size_t threads) : executor_(std::make_unique<tf::Executor>(std::max<size_t>(threads, 1))) {}

ThreadPool::~ThreadPool() = default;

size_t ThreadPool::size() const { return executor_->num_workers(); }

void ThreadPool::submit(std::function<void()> task) { executor_->silent_async(std::move(task)); }

void ThreadPool::for_each(size_t count, const std::function<void(size_t)>& body) {
  const auto loop = std::make_shared<Loop>(count, body);
  for (size_t helper = 1; helper < std::min(count, size()); ++helper) submit([loop] { loop->work(); });
  loop->work();
  loop->join();
}

void ThreadPool::for_ranges(size_t count, size_t grain, const std::function<void(size_t, size_t)>& body) {
  for_each((count + grain - 1) / grain, [&](size_t i) { body(i * grain, std::min(count, (i + 1) * grain)); });
}

}  // namespace filprove
