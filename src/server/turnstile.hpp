// Lets only so many requests be uploaded and parsed at once, so that a burst waits in its senders' memory.
//
// What a request is, and how large, shows only once it has been read. So the newest goes first: a PoSt that comes after
// a burst of sealing calls waits for one of them, not for all.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

namespace filprove::server {

// Any thread may call wait(), and drop a place.
class Turnstile {
 public:
  // Whenever nobody has gone in for `patience`, one more may. Nobody waits for more than five times that.
  Turnstile(size_t places, std::chrono::milliseconds patience);
  ~Turnstile();  // Forgets those who wait. Places may outlive it.

  using Place = std::shared_ptr<void>;

  // Calls `enter` here and now, or later on this object's thread. It must not block.
  void wait(std::function<void(Place)> enter);

 private:
  struct State;
  static Place take_place(const std::shared_ptr<State>& state);
  void run();

  const size_t places_;
  const std::chrono::milliseconds patience_;
  const std::shared_ptr<State> state_;
  std::jthread thread_;
};

}  // namespace filprove::server
