// A call that a passing fault must not fail, because its caller has only a few attempts and does not pause between
// them.
#pragma once

#include <array>
#include <chrono>
#include <functional>

#include "service/caller.hpp"
#include "service/queue_space.hpp"
#include "service/submission.hpp"

namespace filprove::service {

struct HeldCall {
  Submission submission;
  CallerPtr caller;
  QueueSpace::Reservation reservation;  // null until its queue has room
};

// Curio's five attempts at a WindowPoSt then span 25 of a deadline's 30 minutes, and each may go to another machine. A
// WinningPoSt has one attempt, and is of no use later. Curio gives up any call after 30 minutes.
constexpr std::chrono::seconds longest_hold(filecoin::Kind kind) {
  if (kind == filecoin::Kind::winning_post) return std::chrono::seconds(25);
  return std::chrono::minutes(kind == filecoin::Kind::window_post ? 5 : 10);
}

using CountByKind = std::array<size_t, filecoin::kKinds.size()>;
using ReadClock = std::function<Clock::time_point()>;

}  // namespace filprove::service
