#include "server/service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "server/wire.hpp"

namespace filprove::server {
namespace {

using Ticket = Drain::Ticket;

// A WinningPoSt at 64 GiB is a fifth of this. Parsing and hashing this much takes about two milliseconds.
constexpr size_t kSmallRequest = kMiB;

constexpr size_t kMaxLabel = 200;
constexpr uint64_t kLongestTimeout = uint64_t{365} * 24 * 3600 * 1000;

template <class Request>
Request read(Call& call) {
  Request request;
  if (!call.read(request)) fail(Fault::usage, "the request is not a {}", std::string_view(request.GetTypeName()));
  return request;
}

Submission submission_from(const pb::SubmitProofRequest& message, const Call& call) {
  return {.request = std::make_shared<const filecoin::Request>(request_from(message)),
          .priority = priority_from(message),
          .label = message.request_id().substr(0, kMaxLabel),
          .peer = call.peer(),
          .bytes = call.size()};
}

Submission submission_from(const pb::ProveRequest& message, const Call& call) {
  if (!message.has_submit()) fail(Fault::usage, "the request has no `submit`");
  return submission_from(message.submit(), call);
}

void answer_await(Call& call, const engine::Outcome& outcome, const std::string& job_id) {
  call.reply(to_message(outcome, job_id));
}

void answer_prove(Call& call, const engine::Outcome& outcome, const std::string& job_id) {
  pb::ProveResponse response;
  *response.mutable_result() = to_message(outcome, job_id);
  call.reply(response);
}

void answer_preload(Call& call, const engine::Outcome& outcome) {
  if (outcome.failure) {
    const bool no_room = outcome.failure->fault == Fault::memory;
    call.refuse(no_room ? Code::resource_exhausted : Code::failed_precondition, outcome.failure->message);
    return;
  }
  const bool loaded_now = std::ranges::count(outcome.timings.spans, engine::Stage::key, &engine::Span::stage) > 0;
  pb::PreloadSrsResponse response;
  response.set_already_loaded(!loaded_now);
  response.set_load_time_ms(uint64_t(outcome.timings.seconds(engine::Stage::key) * 1e3));
  call.reply(response);
}

void refuse_unknown_job(Call& call, const std::string& job_id) {
  call.refuse(Code::not_found,
              fmt::format("there is no job {:?}, or its result has expired", job_id.substr(0, kMaxLabel)));
}

filecoin::CircuitId circuit_from(const std::string& name) {
  return filecoin::CircuitId::parse(name.substr(0, kMaxLabel));
}

void describe(const engine::LaneStatus& lane, const Jobs& jobs, pb::GPUStatus& out) {
  out.set_ordinal(lane.ordinal);
  out.set_name(lane.device);
  out.set_vram_total_bytes(lane.vram_total);
  out.set_vram_free_bytes(lane.vram_free);
  if (!lane.step) return;
  out.set_current_job_id(jobs.job_id(lane.step->job));
  out.set_current_proof_kind(status_name(lane.step->kind));
}

void describe(const engine::KeyStatus& key, pb::SRSStatus& out) {
  const pb::SRSStatus::Tier tier = key.streamed ? pb::SRSStatus::WARM : pb::SRSStatus::HOT;
  out.set_circuit_id(key.circuit.name());
  out.set_tier(key.loaded ? tier : pb::SRSStatus::COLD);
  out.set_size_bytes(key.device_bytes + key.host_bytes);
  out.set_ref_count(key.jobs);
}

void describe(filecoin::Kind kind, const std::vector<engine::JobStatus>& jobs, pb::QueueStatus& out) {
  const auto count = [&](bool running) {
    return uint32_t(
        std::ranges::count_if(jobs, [&](const auto& job) { return job.kind == kind && job.running == running; }));
  };
  out.set_proof_kind(status_name(kind));
  out.set_pending(count(false));
  out.set_in_progress(count(true));
}

}  // namespace

Service::Service(engine::Engine& engine, Jobs& jobs, Metrics& metrics, Drain& drain, const Observer& observer)
    : engine_(engine), jobs_(jobs), metrics_(metrics), drain_(drain), observer_(observer) {}

void Service::handle(std::string_view method, const CallPtr& call) {
  struct Route {
    std::string_view name;
    Method method;
    bool may_wait;
  };
  static constexpr std::array<Route, 8> kRoutes{{
      {"SubmitProof", &Service::submit_proof, false},
      {"AwaitProof", &Service::await_proof, false},
      {"Prove", &Service::prove, false},
      {"CancelProof", &Service::cancel_proof, false},
      {"GetStatus", &Service::get_status, true},
      {"GetMetrics", &Service::get_metrics, true},
      {"PreloadSRS", &Service::preload_srs, false},
      {"EvictSRS", &Service::evict_srs, true},
  }};
  const Route& route = *std::ranges::find(kRoutes, method, &Route::name);
  const auto task = [this, &route, call, ticket = drain_.enter()] { run(route.method, call, ticket); };
  if (call->size() > kSmallRequest) {
    parsers_.submit(task);
  } else if (route.may_wait) {
    clerk_.submit(task);
  } else {
    task();
  }
}

void Service::run(Method method, const CallPtr& call, const Ticket& ticket) {
  try {
    if (call->is_open()) (this->*method)(call, ticket);
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    log::warn("refused a call from {}: {}", call->peer(), error.what());
    call->refuse(ours != nullptr && ours->fault() == Fault::usage ? Code::invalid_argument : Code::internal,
                 error.what());
  }
}

Jobs::Admission Service::admit(Submission submission, const CallPtr& call, const Ticket& ticket,
                               const std::optional<Waiter>& waiter) {
  const std::string who = fmt::format("request={:?} peer={}", submission.label, call->peer());
  Jobs::Admission admission = jobs_.admit(std::move(submission), ticket, waiter);
  if (admission.verdict == Jobs::Verdict::accepted) {
    log::debug("job {} {} received, behind {} others", admission.job_id, who, admission.position);
  } else if (admission.verdict == Jobs::Verdict::draining) {
    log::info("{} is held for the next daemon", who);
    drain_.hold(call);
  } else {
    const std::string reason = fmt::format(
        "the queue holds {} of requests, and {} more would pass daemon.max_queue_size, {}",
        format_size(jobs_.queued_bytes()), format_size(call->size()), format_size(jobs_.limits().queue_bytes));
    log::warn("{} is refused: {}", who, reason);
    metrics_.count_full_queue();
    call->refuse(Code::resource_exhausted, reason);
  }
  return admission;
}

void Service::submit_proof(const CallPtr& call, const Ticket& ticket) {
  Submission submission = submission_from(read<pb::SubmitProofRequest>(*call), *call);
  const Jobs::Admission admission = admit(std::move(submission), call, ticket, std::nullopt);
  if (admission.verdict != Jobs::Verdict::accepted) return;
  pb::SubmitProofResponse response;
  response.set_job_id(admission.job_id);
  response.set_queue_position(uint32_t(admission.position));
  call->reply(response);
}

void Service::prove(const CallPtr& call, const Ticket& ticket) {
  Submission submission = submission_from(read<pb::ProveRequest>(*call), *call);
  admit(std::move(submission), call, ticket, Waiter{call, answer_prove});
}

void Service::await_proof(const CallPtr& call, const Ticket& /*ticket*/) {
  const auto request = read<pb::AwaitProofRequest>(*call);
  if (!jobs_.await(request.job_id(), {call, answer_await})) return refuse_unknown_job(*call, request.job_id());
  if (request.timeout_ms() == 0) return;

  pb::AwaitProofResponse timeout;
  timeout.set_job_id(request.job_id());
  timeout.set_status(pb::AwaitProofResponse::TIMEOUT);
  timeout.set_error_message(fmt::format("the job is not done after {} ms, and goes on", request.timeout_ms()));
  const std::chrono::milliseconds delay(std::min(request.timeout_ms(), kLongestTimeout));
  call->after(delay, [waiting = std::weak_ptr(call), timeout] {
    if (const CallPtr still_there = waiting.lock()) still_there->reply(timeout);
  });
}

void Service::cancel_proof(const CallPtr& call, const Ticket& /*ticket*/) {
  const auto request = read<pb::CancelProofRequest>(*call);
  const std::optional<bool> was_running = jobs_.cancel(request.job_id());
  if (!was_running) return refuse_unknown_job(*call, request.job_id());
  pb::CancelProofResponse response;
  response.set_was_running(*was_running);
  call->reply(response);
}

void Service::get_status(const CallPtr& call, const Ticket& /*ticket*/) {
  const engine::Status status = engine_.status();
  pb::GetStatusResponse response;
  for (const engine::LaneStatus& lane : status.lanes) {
    if (!lane.urgent) describe(lane, jobs_, *response.add_gpus());
  }
  for (const engine::KeyStatus& key : status.keys) describe(key, *response.add_loaded_srs());
  for (const filecoin::Kind kind : filecoin::kKinds) describe(kind, status.jobs, *response.add_queues());
  response.set_total_proofs_completed(metrics_.completed());
  response.set_total_proofs_failed(metrics_.failed());
  response.set_uptime_seconds(uint64_t(metrics_.uptime_seconds()));
  response.set_pinned_memory_bytes(status.memory.keys + status.memory.witnesses + status.memory.spare);
  response.set_pinned_memory_limit_bytes(status.memory.budget);
  call->reply(response);
}

void Service::get_metrics(const CallPtr& call, const Ticket& /*ticket*/) {
  pb::GetMetricsResponse response;
  response.set_prometheus_text(observer_.metrics());
  call->reply(response);
}

void Service::preload_srs(const CallPtr& call, const Ticket& ticket) {
  const filecoin::CircuitId circuit = circuit_from(read<pb::PreloadSrsRequest>(*call).circuit_id());
  const engine::JobId load =
      engine_.preload(circuit, engine::Engine::Displace::idle_keys,
                      [call, unfinished = ticket](const engine::Outcome& outcome) { answer_preload(*call, outcome); });
  call->on_hang_up([this, load] { engine_.cancel(load); });
}

void Service::evict_srs(const CallPtr& call, const Ticket& /*ticket*/) {
  const auto eviction = engine_.evict(circuit_from(read<pb::EvictSrsRequest>(*call).circuit_id()));
  pb::EvictSrsResponse response;
  response.set_was_loaded(eviction.was_loaded);
  response.set_freed_bytes(eviction.freed_bytes);
  call->reply(response);
}

}  // namespace filprove::server
