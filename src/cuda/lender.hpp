// Things that are costly to make, and so are lent and taken back.
#pragma once

#include <condition_variable>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

namespace filprove::cuda {

// It must outlive its loans.
template <class T>
class Lender {
 public:
  using Loan = std::unique_ptr<T, std::function<void(T*)>>;

  explicit Lender(std::function<std::unique_ptr<T>()> make, size_t limit = std::numeric_limits<size_t>::max())
      : make_(std::move(make)), available_(limit) {}

  // Lends an idle one, or else a new one. Waits while `limit` are out.
  Loan borrow() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [this] { return available_ > 0; });
    if (idle_.empty()) idle_.push_back(make_());
    Loan loan(idle_.back().release(), [this](T* thing) { take_back(thing); });
    idle_.pop_back();
    --available_;
    return loan;
  }

 private:
  void take_back(T* thing) {
    const std::lock_guard lock(mutex_);
    idle_.emplace_back(thing);
    ++available_;
    returned_.notify_one();
  }

  std::function<std::unique_ptr<T>()> make_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<T>> idle_;
  size_t available_;
};

}  // namespace filprove::cuda
