#include "service/prove_and_wait.hpp"

#include <future>
#include <variant>

namespace filprove::service {
namespace {

using engine::Failure;

struct Refused {
  std::string message;
};

// A value, so that the thread that catches an exception is its only owner. ThreadSanitizer cannot follow a shared one.
using Answer = std::variant<Bytes, Failure, Refused>;

class Waiter final : public Caller {
 public:
  std::future<Answer> answer() { return answer_.get_future(); }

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
    if (leave(State::answered)) answer_.set_value(outcome.failure ? Answer(*outcome.failure) : Answer(outcome.proof));
  }

  void refuse(Refusal /*why*/, const std::string& message) override {
    if (leave(State::answered)) answer_.set_value(Refused{message});
  }

  void hang_up() {
    std::unique_lock lock(mutex_);
    if (!leave(State::hung_up)) return;
    const std::function<void()> action = std::move(on_hang_up_);
    lock.unlock();
    if (action) action();
    answer_.set_value(Failure{.fault = Fault::cancelled, .message = "the call was cancelled"});
  }

 private:
  enum class State { waiting, answered, hung_up };

  bool leave(State next) {
    State expected = State::waiting;
    return state_.compare_exchange_strong(expected, next);
  }

  std::atomic<State> state_ = State::waiting;
  std::promise<Answer> answer_;
  std::mutex mutex_;
  std::function<void()> on_hang_up_;
};

}  // namespace

Bytes prove_and_wait(Service& service, const Drain::Ticket& ticket, Submission submission,
                     const std::stop_token& stop) {
  const auto waiter = std::make_shared<Waiter>();
  std::future<Answer> awaited = waiter->answer();
  service.prove(std::move(submission), ticket, waiter);
  const std::stop_callback hangs_up(stop, [&] { waiter->hang_up(); });

  Answer answer = awaited.get();
  if (const auto* refused = std::get_if<Refused>(&answer)) throw NotAdmitted(refused->message);
  if (const auto* failure = std::get_if<Failure>(&answer)) throw Error(failure->fault, failure->message);
  return std::get<Bytes>(std::move(answer));
}

}  // namespace filprove::service
