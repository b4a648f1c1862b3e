#include "server/curio/methods.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "server/curio/wire.hpp"
#include "service/version.hpp"

namespace filprove::server {
namespace {

using service::JobTable;
using service::status_name;
using service::Submission;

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

// A call, as the service sees it.
class GrpcCaller final : public service::Caller {
 public:
  GrpcCaller(CallPtr call, Method method) : call_(std::move(call)), method_(method) {}

  bool is_waiting() const override { return call_->is_open(); }
  bool is_local_or_listed() const override { return call_->is_local_or_listed(); }
  void on_hang_up(std::function<void()> action) override { call_->on_hang_up(std::move(action)); }

  void deliver(const std::string& job_id, const filecoin::Outcome& outcome) override {
    if (method_ == Method::await_proof) return call_->reply(to_message(outcome, job_id));
    pb::ProveResponse response;
    *response.mutable_result() = to_message(outcome, job_id);
    call_->reply(response);
  }

  void refuse(service::Refusal why, const std::string& message) override {
    call_->refuse(why == service::Refusal::queue_full ? Code::resource_exhausted : Code::unavailable, message);
  }

 private:
  const CallPtr call_;
  const Method method_;
};

void answer_preload(Call& call, const filecoin::Outcome& outcome) {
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

void describe(const engine::LaneStatus& lane, const JobTable& jobs, pb::GPUStatus& out) {
  out.set_ordinal(lane.ordinal);
  out.set_name(lane.device);
  out.set_vram_total_bytes(lane.vram_total);
  out.set_vram_free_bytes(lane.vram_free);
  out.set_out_of_service(lane.retired);
  out.set_kernels(lane.kernels);
  if (!lane.step) return;
  out.set_current_job_id(jobs.job_id(lane.step->job));
  out.set_current_proof_kind(status_name(filecoin::kind_of(*lane.step)));
}

void describe(const filecoin::KeyStatus& key, pb::SRSStatus& out) {
  const pb::SRSStatus::Tier tier = key.streamed ? pb::SRSStatus::WARM : pb::SRSStatus::HOT;
  out.set_circuit_id(key.circuit.name());
  out.set_tier(key.loaded ? tier : pb::SRSStatus::COLD);
  out.set_size_bytes(key.device_bytes + key.host_bytes);
  out.set_ref_count(key.jobs);
}

void describe(filecoin::Kind kind, const std::vector<filecoin::JobStatus>& jobs, pb::QueueStatus& out) {
  const auto count = [&](bool running) {
    return uint32_t(
        std::ranges::count_if(jobs, [&](const auto& job) { return job.kind == kind && job.running == running; }));
  };
  out.set_proof_kind(status_name(kind));
  out.set_pending(count(false));
  out.set_in_progress(count(true));
}

void describe(const filecoin::JobStatus& job, const JobTable& jobs, pb::Job& out) {
  out.set_job_id(jobs.job_id(job.id));
  out.set_proof_kind(status_name(job.kind));
  out.set_priority(pb::Priority(int(job.priority) + 1));
  out.set_running(job.running);
  out.set_age_ms(uint64_t(job.timings.total_seconds() * 1e3));
  out.set_partitions(uint32_t(job.partitions.size()));
  out.set_partitions_done(uint32_t(std::ranges::count(job.partitions, engine::PartitionState::verified)));
  const std::optional<Submission> submission = jobs.submission(out.job_id());
  if (!submission) return;
  out.set_request_id(log::escape(submission->label));
  out.set_miner_id(submission->request->miner);
  if (submission->request->sector) out.set_sector_number(*submission->request->sector);
}

void describe(const service::Concern& concern, pb::Readiness::Concern& out) {
  out.set_state(name(concern.fitness));
  out.set_cause(log::escape(concern.cause));
  out.set_mend(log::escape(concern.mend));
}

void describe(const service::Readiness& readiness, pb::Readiness& out) {
  out.set_state(name(readiness.fitness));
  for (const service::Concern& concern : readiness.concerns) describe(concern, *out.add_concerns());
  for (const service::Readiness::Circuit& circuit : readiness.circuits) {
    if (!circuit.in_use) continue;
    pb::Readiness::Circuit& one = *out.add_circuits();
    one.set_circuit_id(circuit.id.name());
    one.set_required(circuit.required);
    describe(circuit.state, *one.mutable_concern());
    if (!circuit.rehearsal) continue;
    one.set_rehearsal(name(circuit.rehearsal->result));
    one.set_rehearsal_time(std::chrono::system_clock::to_time_t(circuit.rehearsal->ended));
  }
}

}  // namespace

void Methods::handle(Method method, const CallPtr& call) {
  const auto task = [this, method, call, ticket = service_.enter()] { run(method, call, ticket); };
  if (call->size() > kSmallRequest) {
    large_calls_.submit(task);
  } else if (method == Method::get_status || method == Method::get_metrics || method == Method::evict_srs) {
    blocking_calls_.submit(task);
  } else {
    task();
  }
}

void Methods::run(Method method, const CallPtr& call, const Ticket& ticket) {
  try {
    if (call->is_open()) dispatch(method, call, ticket);
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    log::warn("refused a call from {}: {}", call->peer(), error.what());
    const bool is_bad = ours != nullptr && service::classify(ours->fault()) == service::FailureClass::input;
    call->refuse(is_bad ? Code::invalid_argument : Code::internal, error.what());
  }
}

void Methods::dispatch(Method method, const CallPtr& call, const Ticket& ticket) {
  switch (method) {
    case Method::submit_proof:
      return submit_proof(call, ticket);
    case Method::await_proof:
      return await_proof(call);
    case Method::prove:
      return prove(call, ticket);
    case Method::cancel_proof:
      return cancel_proof(*call);
    case Method::get_status:
      return get_status(*call);
    case Method::get_metrics:
      return get_metrics(*call);
    case Method::preload_srs:
      return preload_srs(call, ticket);
    case Method::evict_srs:
      return evict_srs(*call);
  }
}

void Methods::submit_proof(const CallPtr& call, const Ticket& ticket) {
  Submission submission = submission_from(read<pb::SubmitProofRequest>(*call), *call);
  const std::optional<std::string> job_id =
      service_.submit(std::move(submission), ticket, std::make_shared<GrpcCaller>(call, Method::submit_proof));
  if (!job_id) return;
  pb::SubmitProofResponse response;
  response.set_job_id(*job_id);
  response.set_queue_position(uint32_t(service_.jobs().position(*job_id)));
  call->reply(response);
}

void Methods::prove(const CallPtr& call, const Ticket& ticket) {
  const auto request = read<pb::ProveRequest>(*call);
  const auto caller = std::make_shared<GrpcCaller>(call, Method::prove);
  if (request.fail_at_once()) {
    service_.prove(submission_from(request, *call), ticket, caller);
  } else {
    service_.prove_or_hold(submission_from(request, *call), ticket, caller);
  }
}

void Methods::await_proof(const CallPtr& call) {
  const auto request = read<pb::AwaitProofRequest>(*call);
  if (!service_.jobs().await(request.job_id(), std::make_shared<GrpcCaller>(call, Method::await_proof))) {
    return refuse_unknown_job(*call, request.job_id());
  }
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

void Methods::cancel_proof(Call& call) {
  const auto request = read<pb::CancelProofRequest>(call);
  const std::optional<bool> was_running = service_.jobs().cancel(request.job_id());
  if (!was_running) return refuse_unknown_job(call, request.job_id());
  pb::CancelProofResponse response;
  response.set_was_running(*was_running);
  call.reply(response);
}

void Methods::get_status(Call& call) {
  const filecoin::Status status = service_.engine().status();
  const auto readiness = service_.readiness();
  pb::GetStatusResponse response;
  for (const engine::LaneStatus& lane : status.lanes) {
    if (lane.urgent) continue;
    pb::GPUStatus& gpu = *response.add_gpus();
    describe(lane, service_.jobs(), gpu);
    gpu.set_identity(readiness->identity_of(lane.name));
  }
  for (const filecoin::JobStatus& job : status.jobs) describe(job, service_.jobs(), *response.add_jobs());
  describe(*readiness, *response.mutable_readiness());
  response.mutable_readiness()->set_draining(service_.is_draining());
  response.set_version(service::version());
  for (const filecoin::KeyStatus& key : status.keys) describe(key, *response.add_loaded_srs());
  for (const filecoin::Kind kind : filecoin::kKinds) describe(kind, status.jobs, *response.add_queues());
  response.set_total_proofs_completed(service_.metrics().completed());
  response.set_total_proofs_failed(service_.metrics().failed());
  response.set_uptime_seconds(uint64_t(service_.metrics().uptime_seconds()));
  response.set_pinned_memory_bytes(status.memory.keys + status.memory.witnesses + status.memory.spare);
  response.set_pinned_memory_limit_bytes(status.memory.budget);
  call.reply(response);
}

void Methods::get_metrics(Call& call) {
  pb::GetMetricsResponse response;
  response.set_prometheus_text(service_.metrics_text());
  call.reply(response);
}

void Methods::preload_srs(const CallPtr& call, const Ticket& ticket) {
  const filecoin::CircuitId circuit = circuit_from(read<pb::PreloadSrsRequest>(*call).circuit_id());
  const engine::JobId load = service_.preload(
      circuit, engine::Displace::idle_keys,
      [call, unfinished = ticket](const filecoin::Outcome& outcome) { answer_preload(*call, outcome); });
  call->on_hang_up([this, load] { service_.engine().cancel(load); });
}

void Methods::evict_srs(Call& call) {
  const auto eviction = service_.engine().evict(circuit_from(read<pb::EvictSrsRequest>(call).circuit_id()));
  pb::EvictSrsResponse response;
  response.set_was_loaded(eviction.was_loaded);
  response.set_freed_bytes(eviction.freed_bytes);
  call.reply(response);
}

}  // namespace filprove::server
