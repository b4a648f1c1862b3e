#include "service/service.hpp"

#include <fmt/format.h>

#include "base/log.hpp"

namespace filprove::service {

Service::Service(const Options& options, machine::Hardware hardware)
    : journal_(options.journal),
      jobs_(engine_, journal_, options.limits),
      engine_(options.engine, std::move(hardware)) {
  preload(options.preload);
}

void Service::preload(std::vector<filecoin::CircuitId> circuits) {
  for (const uint64_t size : filecoin::kSectorSizes) {
    const filecoin::CircuitId winning{filecoin::Kind::winning_post, size};
    if (engine_.options().keys.has_params(winning)) circuits.insert(circuits.begin(), winning);
  }
  for (const filecoin::CircuitId circuit : circuits) {
    engine_.preload(circuit, engine::Displace::nothing, [circuit](const filecoin::Outcome& outcome) {
      if (!outcome.failure || outcome.failure->fault == Fault::cancelled) return;
      log::warn("the key of {} is not preloaded: {}", circuit.name(), outcome.failure->message);
    });
  }
}

std::optional<std::string> Service::prove(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller) {
  return admit(std::move(submission), ticket, caller, true);
}

std::optional<std::string> Service::submit(Submission submission, const Drain::Ticket& ticket,
                                           const CallerPtr& caller) {
  return admit(std::move(submission), ticket, caller, false);
}

std::optional<std::string> Service::admit(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller,
                                          bool waits) {
  const std::string who = fmt::format("request={:?} peer={}", submission.label, submission.peer);
  const uint64_t bytes = submission.bytes;
  const auto [verdict, job_id] = jobs_.admit(std::move(submission), ticket, waits ? caller : nullptr);
  if (verdict == JobTable::Verdict::accepted) {
    log::debug("job {} {} received", job_id, who);
    return job_id;
  }
  if (verdict == JobTable::Verdict::draining) {
    log::info("{} is held for the next daemon", who);
    drain_.hold(caller);
    return {};
  }
  const std::string reason =
      fmt::format("the queue holds {} of requests, and {} more would pass daemon.max_queue_size, {}",
                  format_size(jobs_.queued_bytes()), format_size(bytes), format_size(jobs_.limits().queue_bytes));
  log::warn("{} is refused: {}", who, reason);
  metrics().count_full_queue();
  caller->refuse(Refusal::queue_full, reason);
  return {};
}

std::string Service::metrics_text() {
  return metrics().text(engine_.status(), {.queued_bytes = jobs_.queued_bytes(), .draining = is_draining()});
}

}  // namespace filprove::service
