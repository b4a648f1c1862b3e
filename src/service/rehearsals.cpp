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

void Rehearsals::put_off(Turn& turn) const {
  turn.due = Clock::now() + (turn.has_failed ? std::min(interval_, kRetryAfter) : interval_);
}

bool Rehearsals::is_due(const Turn& turn) const {
  return Clock::now() >= turn.due && (turn.has_failed || Clock::now() >= quiet_until_);
}

void Rehearsals::tend(const std::map<CircuitId, std::string>& stamps) {
  if (interval_ == 0ms) return;
  const std::optional<CircuitId> id = next_due(stamps);
  std::shared_ptr<const filecoin::Request> request;
  if (id) request = std::make_shared<filecoin::Request>(filecoin::synthetic_request(*id, {.sectors = 1}, pool_));

  std::unique_lock lock(mutex_);
  if (running_ || ways_ != 0) return;
  const filecoin::Status status = engine_.status(false);
  status.jobs.empty() ? restore_keys(status) : wait_for_quiet();
  if (!id || ways_ != 0 || !is_due(turns_.at(*id))) return;
  if (!status.jobs.empty() && !turns_.at(*id).has_failed) return;

  if (const std::string why = reason_to_skip(*id, status); !why.empty()) {
    put_off(turns_.at(*id));
    lock.unlock();
    return report_(*id, {Result::skipped, std::chrono::system_clock::now(), 0, why}, {});
  }
  if (has_worked_) loaded_before_ = loaded_keys(status);
  is_displaced_ = false;
  const filecoin::JobOptions job{turns_.at(*id).has_failed ? engine::Priority::high : engine::Priority::low,
                                 engine::Displace::idle_vram, true};
  running_ = engine_.submit(request, job, [this, id](const filecoin::Outcome& outcome) { end(*id, outcome); });
}

// Of those that are due together, WinningPoSt comes first.
std::optional<CircuitId> Rehearsals::next_due(const std::map<CircuitId, std::string>& stamps) {
  const std::lock_guard lock(mutex_);
  if (running_) return {};
  std::optional<CircuitId> next;
  for (const auto& [id, stamp] : std::views::reverse(stamps)) {
    Turn& turn = turns_[id];
    if (turn.stamp != stamp) turn = {stamp};
    if (is_due(turn) && (!next || turn.due < turns_.at(*next).due)) next = id;
  }
  return next;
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
  Turn& turn = turns_.at(id);
  if (is_displaced_ && rehearsal.result == Result::skipped) {
    if (turn.has_failed) turn.due = quiet_until_;
    return;
  }
  if (rehearsal.result != Result::skipped) turn.has_failed = rehearsal.result == Result::failed;
  put_off(turn);
  lock.unlock();
  report_(id, rehearsal, outcome);
}

}  // namespace filprove::service
