// A caller that speaks no protocol, and remembers how its call ended.
#pragma once

#include <array>

#include "service/caller.hpp"
#include "service/failure_class.hpp"
#include "support/gated_backend.hpp"

namespace filprove::service {

class FakeCaller final : public Caller {
 public:
  static inline std::atomic<size_t> times_asked = 0;

  bool is_waiting() const override {
    ++times_asked;
    return end().empty();
  }

  void on_hang_up(std::function<void()> action) override {
    std::unique_lock lock(mutex_);
    if (end_.empty())
      on_hang_up_ = std::move(action);
    else if (end_ == "hung up")
      lock.unlock(), action();
  }

  void deliver(const std::string& /*job_id*/, const filecoin::Outcome& outcome) override {
    ++answers;
    constexpr std::array kEnds{"decoded", "passing", "cancelled"};
    end_as(outcome.failure ? kEnds[size_t(classify(outcome.failure->fault))] : "proved");
  }

  void refuse(Refusal why, const std::string& /*message*/) override {
    ++answers;
    end_as(why == Refusal::queue_full ? "queue full" : "restarting");
  }

  void hang_up() {
    if (const auto action = end_as("hung up")) action();
  }

  std::string end() const {
    const std::lock_guard lock(mutex_);
    return end_;
  }
  std::string final_end() const {
    return test::eventually([this] { return !end().empty(); }) ? end() : "none";
  }

  std::atomic<int> answers = 0;

 private:
  std::function<void()> end_as(const std::string& how) {
    const std::lock_guard lock(mutex_);
    if (end_.empty()) end_ = how;
    return std::exchange(on_hang_up_, nullptr);
  }

  mutable std::mutex mutex_;
  std::string end_;
  std::function<void()> on_hang_up_;
};

}  // namespace filprove::service
