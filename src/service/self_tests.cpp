#include "service/self_tests.hpp"

#include <ranges>

#include "base/log.hpp"
#include "base/resources.hpp"
#include "filecoin/synthetic.hpp"
#include "service/key_check.hpp"

namespace filprove::service {
namespace {

using filecoin::CircuitId;

constexpr std::chrono::milliseconds kIdleAfter = std::chrono::minutes(1);

// A circuit that has failed gets no jobs from Lotus or a balancer, so its test must not wait for room or behind
// sealing. A file that has only changed is not worth the RAM of a copy that works.
filecoin::JobOptions self_test_options(CircuitId id, const KeyRecord& key) {
  using engine::Priority;
  const Priority when_in_doubt = is_post(id.kind) ? Priority::high : Priority::normal;
  return {
      .priority = key.is_in_doubt() ? when_in_doubt : Priority::low,
      .displace = key.failure && !key.has_good_old_copy ? engine::Displace::later_jobs : engine::Displace::idle_vram,
      .transient = true,
      .from_file = key.file_is_untested};
}

std::shared_ptr<const filecoin::Request> self_test_request(CircuitId id) {
  const bool is_window_post = id.kind == filecoin::Kind::window_post;
  ThreadPool pool(is_post(id.kind) ? 1 : usable_cores());
  return std::make_shared<filecoin::Request>(
      filecoin::synthetic_request(id, {.sectors = is_window_post ? std::optional<size_t>(1) : std::nullopt}, pool));
}

std::set<CircuitId> keys_on_gpus(const filecoin::Status& status) {
  std::set<CircuitId> circuits;
  for (const filecoin::KeyStatus& key : status.keys) {
    if (key.loaded && !key.leaving) circuits.insert(key.circuit);
  }
  return circuits;
}

}  // namespace

void SelfTests::note_work() {
  const std::lock_guard lock(mutex_);
  last_work_ = now_();
  loaded_before_.clear();
  for (auto& [id, test] : running_) {
    if (test.is_routine && !std::exchange(test.is_interrupted, true)) engine_.cancel(test.job);
  }
}

bool SelfTests::may_begin(CircuitId id, const Facts& facts, bool is_preloading) const {
  if (running_.contains(id) || !facts.is_self_test_due(id, now_())) return false;
  const bool is_idle = !last_work_ || now_() - *last_work_ >= std::min(kIdleAfter, facts.self_test_interval);
  return facts.circuits.at(id).is_in_doubt() || (is_idle && !is_preloading && running_.empty());
}

std::vector<CircuitId> SelfTests::tend(bool is_preloading) {
  const filecoin::Status status = engine_.status();
  if (!status.jobs.empty()) note_work();

  std::unique_lock lock(mutex_);
  if (running_.empty() && !loaded_before_.empty()) {
    std::vector<CircuitId> displaced;
    std::ranges::set_difference(std::exchange(loaded_before_, {}), keys_on_gpus(status), std::back_inserter(displaced));
    return displaced;
  }

  const Facts facts = monitor_.facts();
  for (const auto& [id, key] : std::views::reverse(facts.circuits)) {  // WinningPoSt first
    if (!may_begin(id, facts, is_preloading)) continue;
    if (facts.is_too_slow_to_test(id)) {
      report(id, key.stamp, {SelfTest::Result::skipped, std::chrono::system_clock::now(), 0, "the CPU is too slow"});
      continue;
    }
    lock.unlock();
    const auto request = self_test_request(id);
    lock.lock();
    if (!may_begin(id, facts, is_preloading)) continue;
    if (status.jobs.empty()) loaded_before_ = keys_on_gpus(status);
    const auto done = [this, id, stamp = key.stamp](const filecoin::Outcome& outcome) { end(id, stamp, outcome); };
    running_[id] = {engine_.submit(request, self_test_options(id, key), done), !key.is_in_doubt()};
  }
  return {};
}

// One that a job has interrupted is still due.
void SelfTests::end(CircuitId id, const std::string& stamp, const filecoin::Outcome& outcome) {
  SelfTest test{SelfTest::Result::passed, std::chrono::system_clock::now(), outcome.timings.total_seconds()};
  if (const auto& failure = outcome.failure) {
    test.result = failure->fault == Fault::cancelled ? SelfTest::Result::skipped : SelfTest::Result::failed;
    test.why = failure->message;
    test.mend = mend_for(failure->fault, engine_.options().keys, id.name());
  }
  journal_.record_own_work("rehearsal", id, outcome);
  const std::lock_guard lock(mutex_);
  const bool is_interrupted = running_.extract(id).mapped().is_interrupted;
  if (!is_interrupted || test.result != SelfTest::Result::skipped) report(id, stamp, test);
}

void SelfTests::report(CircuitId id, const std::string& stamp, const SelfTest& test) {
  if (test.result == SelfTest::Result::passed) {
    log::info("the self-test of {} passed in {:.2f} s", id.name(), test.seconds);
  } else {
    const bool has_failed = test.result == SelfTest::Result::failed;
    log::info("the self-test of {} {}: {}", id.name(), has_failed ? "failed" : "is skipped", test.why);
  }
  monitor_.note(id, stamp, test);
}

}  // namespace filprove::service
