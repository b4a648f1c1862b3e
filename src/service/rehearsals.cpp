#include "service/rehearsals.hpp"

#include <algorithm>
#include <ranges>

#include "filecoin/key_origin.hpp"
#include "filecoin/synthetic.hpp"

namespace filprove::service {
namespace {

using namespace std::chrono_literals;
using filecoin::CircuitId;
using Result = Rehearsal::Result;

// A rehearsal in each gap between jobs would only push their key off the card.
constexpr std::chrono::milliseconds kQuietTime = 1min;

constexpr std::chrono::milliseconds kRetryAfter = 5min;  // one that failed

std::vector<CircuitId> loaded_keys(const filecoin::Status& status) {
  std::vector<CircuitId> loaded;
  for (const filecoin::KeyStatus& key : status.keys) {
    if (key.loaded && !key.leaving) loaded.push_back(key.circuit);
  }
  return loaded;
}

}  // namespace

Rehearsals::Way Rehearsals::make_way() {
  const std::lock_guard lock(mutex_);
  has_worked_ = true;
  loaded_before_.clear();
  if (running_ && !std::exchange(is_displaced_, true)) {
    engine_.cancel(*running_);
    wait_for_quiet();
  }
  ++ways_;
  return {nullptr, [this](void*) { --ways_; }};
}

void Rehearsals::wait_for_quiet() { quiet_until_ = Clock::now() + std::min(interval_, kQuietTime); }

void Rehearsals::tend(const std::map<CircuitId, std::string>& stamps) {
  if (interval_ == 0ms) return;
  const std::optional<CircuitId> id = next_due(stamps);
  std::shared_ptr<const filecoin::Request> request;
  if (id) request = std::make_shared<filecoin::Request>(filecoin::synthetic_request(*id, {.sectors = 1}, pool_));

  std::unique_lock lock(mutex_);
  if (running_ || ways_ != 0) return;
  const filecoin::Status status = engine_.status(false);
  if (!status.jobs.empty()) return wait_for_quiet();
  restore_keys(status);
  if (!id || ways_ != 0 || Clock::now() < std::max(quiet_until_, turns_.at(*id).due)) return;

  if (const std::string why = reason_to_skip(*id, status); !why.empty()) {
    turns_.at(*id).due = Clock::now() + interval_;
    lock.unlock();
    return report_(*id, {Result::skipped, std::chrono::system_clock::now(), 0, why}, {});
  }
  if (has_worked_) loaded_before_ = loaded_keys(status);
  is_displaced_ = false;
  running_ = engine_.rehearse(request, [this, id](const filecoin::Outcome& outcome) { end(*id, outcome); });
}

// Of those that are due together, WinningPoSt comes first.
std::optional<CircuitId> Rehearsals::next_due(const std::map<CircuitId, std::string>& stamps) {
  const std::lock_guard lock(mutex_);
  if (running_) return {};
  std::optional<CircuitId> next;
  for (const auto& [id, stamp] : std::views::reverse(stamps)) {
    Turn& turn = turns_[id];
    if (turn.stamp != stamp) turn = {stamp};
    if (!next || turn.due < turns_.at(*next).due) next = id;
  }
  return next && Clock::now() >= std::max(quiet_until_, turns_.at(*next).due) ? next : std::nullopt;
}

std::string Rehearsals::reason_to_skip(CircuitId id, const filecoin::Status& status) const {
  if (on_cpu_ && needs_a_card(id)) return "the CPU would need minutes for it";
  const bool fits = status.memory.keys + filecoin::key_demand(id).witness_bytes <= status.memory.budget;
  return fits || id.kind == filecoin::Kind::winning_post ? "" : "the loaded keys leave no RAM for its witness";
}

void Rehearsals::restore_keys(const filecoin::Status& status) {
  const std::vector<CircuitId> loaded = loaded_keys(status);
  for (const CircuitId id : std::exchange(loaded_before_, {})) {
    if (std::ranges::count(loaded, id) != 0) continue;
    has_worked_ = false;
    ++ways_;
    engine_.preload(id, engine::Displace::nothing, [this](const filecoin::Outcome&) { --ways_; });
  }
}

void Rehearsals::end(CircuitId id, const filecoin::Outcome& outcome) {
  Rehearsal rehearsal{Result::passed, std::chrono::system_clock::now(), outcome.timings.total_seconds()};
  if (outcome.failure) {
    rehearsal.result = outcome.failure->fault == Fault::cancelled ? Result::skipped : Result::failed;
    rehearsal.why = outcome.failure->message;
  }
  std::unique_lock lock(mutex_);
  running_.reset();
  if (is_displaced_ && rehearsal.result == Result::skipped) return;
  turns_.at(id).due =
      Clock::now() + (rehearsal.result == Result::failed ? std::min(interval_, kRetryAfter) : interval_);
  lock.unlock();
  report_(id, rehearsal, outcome);
}

}  // namespace filprove::service
