#include "service/service.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "service/key_check.hpp"

namespace filprove::service {

using filecoin::CircuitId;

constexpr auto kLongestSurvey = std::chrono::minutes(2);
constexpr auto kTendHeldCallsEvery = std::chrono::milliseconds(100);

Service::Service(const Options& options, machine::Hardware hardware)
    : options_(options),
      space_(options.limits.queue_bytes, options.limits.post_bytes),
      line_(space_, options.now),
      retries_(drain_, options.now),
      journal_(options.journal),
      lookout_(options.engine, options.required, hardware),
      watchdog_({options.step_timeout, hardware.is_cpu(), options.engine.eviction_min_idle}),
      rehearsals_(engine_, options.rehearsal_interval, hardware.is_cpu(),
                  [this](CircuitId circuit, const Rehearsal& rehearsal, const filecoin::Outcome& outcome) {
                    journal_.record_chore(History::Chore::rehearsal, circuit, outcome);
                    lookout_.note(circuit, rehearsal, outcome);
                  }),
      jobs_(engine_, space_, options.limits,
            [this](const std::string& job_id, const Submission& submission, const filecoin::Outcome& outcome) {
              journal_.record(job_id, submission, outcome);
              lookout_.note(outcome);
            }),
      engine_(options.engine, std::move(hardware)) {
  for (const uint64_t size : filecoin::kSectorSizes) {
    const CircuitId winning{filecoin::Kind::winning_post, size};
    winning_keys_[winning] = key_stamp(options.engine.keys, winning);
    if (options.engine.keys.has_params(winning)) preload_if_it_fits(winning);
  }
  for (const CircuitId circuit : options.preload) preload_if_it_fits(circuit);
  tending_.emplace(kTendHeldCallsEvery, [this] { tend_held_calls(); });
  watching_.emplace(options.look_every, [this] { watch_steps(); });
  surveying_.emplace(options.look_every, [this] { survey(); });
}

engine::JobId Service::preload(CircuitId circuit, engine::Displace displace, filecoin::Completion done) {
  auto end = [this, circuit, done = std::move(done), way = rehearsals_.make_way()](filecoin::Outcome outcome) {
    journal_.record_chore(History::Chore::preload, circuit, outcome);
    if (outcome.failure) lookout_.note(outcome);
    done(std::move(outcome));
  };
  return engine_.preload(circuit, displace, std::move(end));
}

void Service::preload_if_it_fits(CircuitId circuit) {
  preload(circuit, engine::Displace::nothing, [circuit](const filecoin::Outcome& outcome) {
    if (!outcome.failure || outcome.failure->fault == Fault::cancelled) return;
    log::warn("the key of {} is not preloaded: {}", circuit.name(), outcome.failure->message);
  });
}

// The fault may have been the disk's. Nobody sends jobs to a daemon that is unable, so no job would show that it has
// passed. A sealing key that may well be damaged is not worth a PoSt key's place.
void Service::try_failed_keys_again() {
  for (const CircuitId circuit : lookout_.keys_to_try_again(options_.reload_after)) {
    const auto displace = is_post(circuit.kind) ? engine::Displace::idle_keys : engine::Displace::nothing;
    preload(circuit, displace,
            [this, circuit](const filecoin::Outcome& outcome) { lookout_.note_reload(circuit, !outcome.failure); });
  }
}

// Time is counted in looks, so that a process that was stopped or swapped out does not blame its cards.
void Service::watch_steps() {
  const double seconds = std::chrono::duration<double>(options_.look_every).count();
  for (const auto& [card, cause] : watchdog_.look(engine_.status(false), seconds)) {
    has_given_up_a_card_ = true;
    engine_.give_up(card, cause);
  }
  is_stuck_ = ++looks_since_survey_ * options_.look_every > kLongestSurvey;
  publish();
}

void Service::survey() {
  const filecoin::Status status = engine_.status();
  for (const engine::LaneStatus& lane : status.lanes) {
    if (!lane.lost) continue;
    has_given_up_a_card_ = has_given_up_a_card_ || lane.step;
    engine_.give_up(lane.ordinal, "it has met an error that only a new process can recover from");
  }
  std::map<CircuitId, std::string> stamps = lookout_.look_at_keys(status);
  looks_since_survey_ = 0;
  publish();
  if (std::exchange(usable_keys_, stamps) != stamps) retries_.end_pauses();
  if (is_draining()) return;

  try_failed_keys_again();
  std::erase_if(stamps, [](const auto& key) { return !is_post(key.first.kind); });
  for (auto& [circuit, known] : winning_keys_) {
    const auto key = stamps.find(circuit);
    if (key != stamps.end() && std::exchange(known, key->second) != key->second) preload_if_it_fits(circuit);
  }
  rehearsals_.tend(stamps);
}

void Service::publish() {
  std::vector<Concern> others = retries_.concerns();
  if (is_stuck_) {
    others.push_back({Fitness::degraded, "the keys' disk or the cards' driver has not answered for minutes",
                      "Try `ls` in the keys' folder, and `nvidia-smi`"});
  }
  std::unique_lock lock(reported_mutex_);
  for (const auto& [subject, concerns] : reported_) others.insert(others.end(), concerns.begin(), concerns.end());
  lock.unlock();
  lookout_.publish(engine_.status(false), std::move(others));
}

void Service::report(const std::string& subject, std::vector<Concern> concerns) {
  const std::lock_guard lock(reported_mutex_);
  reported_[subject] = std::move(concerns);
}

std::optional<std::string> Service::prove(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller) {
  return admit(std::move(submission), ticket, caller, true);
}

std::optional<std::string> Service::submit(Submission submission, const Drain::Ticket& ticket,
                                           const CallerPtr& caller) {
  return admit(std::move(submission), ticket, caller, false);
}

void Service::prove_or_hold(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller) {
  const filecoin::Kind kind = submission.request->kind;
  if (JobTable::is_for_next_daemon(kind, ticket)) {
    prove(std::move(submission), ticket, caller);
  } else if (QueueSpace::Reservation reservation = line_.reserve_or_wait(submission, caller)) {
    admit(retries_.shield({std::move(submission), caller, std::move(reservation)}), ticket);
  } else {
    log::warn("{} is held: {}", submission.origin(), space_.why_full(kind, submission.bytes));
    metrics().count_full_queue();
    drain_.hold(caller);
  }
}

void Service::tend_held_calls() {
  for (HeldCall& call : retries_.take_due()) admit(std::move(call), enter());
  for (HeldCall& call : line_.advance()) admit(retries_.shield(std::move(call)), enter());
}

void Service::admit(HeldCall call, const Drain::Ticket& ticket) {
  admit(std::move(call.submission), ticket, call.caller, true, std::move(call.reservation));
}

std::optional<std::string> Service::admit(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller,
                                          bool waits, QueueSpace::Reservation reservation) {
  const std::string who = submission.origin();
  const uint64_t bytes = submission.bytes;
  const filecoin::Kind kind = submission.request->kind;
  if (submission.is_sold()) submission.priority = std::min(submission.priority, options_.market_priority);
  const Rehearsals::Way way = rehearsals_.make_way();
  const auto [verdict, job_id] =
      jobs_.admit(std::move(submission), ticket, waits ? caller : nullptr, std::move(reservation));
  if (verdict == JobTable::Verdict::accepted) {
    log::debug("job {} {} received", job_id, who);
    return job_id;
  }
  if (verdict == JobTable::Verdict::draining) {
    log::info("{} is held for the next daemon", who);
    drain_.hold(caller);
    return {};
  }
  const std::string reason = space_.why_full(kind, bytes);
  log::warn("{} is refused: {}", who, reason);
  metrics().count_full_queue();
  caller->refuse(Refusal::queue_full, reason);
  return {};
}

std::string Service::metrics_text() {
  CountByKind held = retries_.held();
  std::ranges::transform(held, line_.waiting(), held.begin(), std::plus());
  const uint64_t requests = space_.reserved_bytes() + line_.kept_bytes();
  return metrics().text(engine_.status(), {requests, is_draining(), readiness(), held, options_.restarts});
}

}  // namespace filprove::service
