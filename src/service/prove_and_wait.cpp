#include "service/prove_and_wait.hpp"

#include <future>

namespace filprove::service {
namespace {

class Waiter final : public Caller {
 public:
  std::future<Bytes> proof() { return proof_.get_future(); }

  bool is_waiting() const override { return state_ == State::waiting; }

  void on_hang_up(std::function<void()> action) override {
    std::unique_lock lock(mutex_);
    if (state_ != State::hung_up) {
      on_hang_up_ = std::move(action);
      return;
    }
    lock.unlock();
    action();
  }

  void deliver(const std::string& /*job_id*/, const filecoin::Outcome& outcome) override {
    if (!leave(State::answered)) return;
    outcome.failure ? fail_with(Error(outcome.failure->fault, outcome.failure->message))
                    : proof_.set_value(outcome.proof);
  }

  void refuse(Refusal /*why*/, const std::string& message) override {
    if (leave(State::answered)) fail_with(NotAdmitted(message));
  }

  void hang_up() {
    std::unique_lock lock(mutex_);
    if (!leave(State::hung_up)) return;
    const std::function<void()> action = std::move(on_hang_up_);
    lock.unlock();
    if (action) action();
    fail_with(Error(Fault::cancelled, "the call was cancelled"));
  }

 private:
  enum class State { waiting, answered, hung_up };

  bool leave(State next) {
    State expected = State::waiting;
    return state_.compare_exchange_strong(expected, next);
  }

  template <class Thrown>
  void fail_with(const Thrown& error) {
    proof_.set_exception(std::make_exception_ptr(error));
  }

  std::atomic<State> state_ = State::waiting;
  std::promise<Bytes> proof_;
  std::mutex mutex_;
  std::function<void()> on_hang_up_;
};

}  // namespace

Bytes prove_and_wait(Service& service, const Drain::Ticket& ticket, Submission submission,
                     const std::stop_token& stop) {
  const auto waiter = std::make_shared<Waiter>();
  std::future<Bytes> proof = waiter->proof();
  service.prove(std::move(submission), ticket, waiter);
  const std::stop_callback hangs_up(stop, [&] { waiter->hang_up(); });
  return proof.get();
}

}  // namespace filprove::service
