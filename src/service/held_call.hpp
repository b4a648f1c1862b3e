// A call that a passing fault must not fail, because its caller has only a few attempts and does not pause between
// them.
#pragma once

#include <chrono>

#include "service/caller.hpp"
#include "service/queue_space.hpp"
#include "service/read_clock.hpp"
#include "service/status.hpp"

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

inline JobStatus held_status(JobStatus call, Clock::duration held_for, engine::Failure cause) {
  call.state = JobStatus::State::held;
  call.timings.ended = Clock::now();
  call.timings.submitted = call.timings.ended - held_for;
  call.failure = std::move(cause);
  return call;
}

}  // namespace filprove::service
