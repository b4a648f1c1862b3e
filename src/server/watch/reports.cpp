#include "server/watch/reports.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/log.hpp"

namespace filprove::server {
namespace {

using engine::PartitionState;
using engine::Stage;
using nlohmann::json;
using service::History;
using service::JobTable;
using service::Metrics;
using service::status_name;

// The page's longest view.
constexpr auto kLookBack = std::chrono::minutes(10);

constexpr std::array<std::string_view, 4> kPriorities{"low", "normal", "high", "critical"};

template <class Range, class Describe>
json list_of(const Range& range, const Describe& describe) {
  json list = json::array();
  for (const auto& element : range) list.push_back(describe(element));
  return list;
}

std::string text_of(const json& document) { return document.dump(-1, ' ', false, json::error_handler_t::replace); }

uint64_t used_bytes(const engine::MemoryStatus& memory) { return memory.keys + memory.witnesses + memory.spare; }

// cuzk's /status.

std::string_view cuzk_state(const filecoin::JobStatus& job, uint32_t index) {
  if (job.partitions[index] == PartitionState::waiting) return job.running ? "synthesizing" : "pending";
  if (job.partitions[index] == PartitionState::witnessed) return "synth_done";
  return job.partitions[index] == PartitionState::on_lane ? "gpu" : "done";
}

json cuzk_pipeline(const filecoin::JobStatus& job, const JobTable& jobs) {
  json partitions = json::array();
  for (uint32_t index = 0; index < job.partitions.size(); ++index) {
    const auto milliseconds = [&](Stage stage) { return std::llround(job.timings.seconds(stage, index) * 1e3); };
    partitions.push_back({{"index", index},
                          {"state", cuzk_state(job, index)},
                          {"synth_ms", milliseconds(Stage::witness)},
                          {"gpu_ms", milliseconds(Stage::quotient) + milliseconds(Stage::sums)}});
  }
  const auto is_done = [](PartitionState state) { return state >= PartitionState::computed; };
  return {{"job_id", jobs.job_id(job.id)},
          {"proof_kind", status_name(job.kind)},
          {"started_secs_ago", job.timings.total_seconds()},
          {"total_partitions", job.partitions.size()},
          {"partitions_done", std::ranges::count_if(job.partitions, is_done)},
          {"partitions", partitions}};
}

json cuzk_workers(const std::vector<engine::LaneStatus>& lanes, const JobTable& jobs) {
  json workers = json::array();
  for (const engine::LaneStatus& lane : lanes) {
    if (lane.urgent) continue;
    const auto& step = lane.step;
    workers.push_back({{"worker_id", workers.size()},
                       {"gpu_ordinal", lane.ordinal},
                       {"state", step ? "proving" : "idle"},
                       {"current_job", step ? json(jobs.job_id(step->job)) : json()},
                       {"current_partition", step ? json(step->partition) : json()},
                       {"busy_secs", step ? json(step->seconds) : json()}});
  }
  return workers;
}

json cuzk_key(const filecoin::KeyStatus& key) {
  return {{"circuit_id", key.circuit.name()},
          {"bytes", key.device_bytes + key.host_bytes},
          {"last_used_secs_ago", key.idle_seconds},
          {"evictable", key.loaded && key.jobs == 0}};
}

json cuzk_counters(const Metrics& metrics, const std::vector<filecoin::JobStatus>& jobs) {
  json counters{{"total_completed", metrics.completed()},
                {"total_failed", metrics.failed()},
                {"queue_depth", std::ranges::count(jobs, false, &filecoin::JobStatus::running)}};
  for (const filecoin::Kind kind : filecoin::kKinds) {
    counters["completed_by_kind"][names(kind).label] = metrics.completed(kind);
    counters["failed_by_kind"][names(kind).label] = metrics.failed(kind);
  }
  return counters;
}

// The page's /activity.

double seconds_from(Clock::time_point now, Clock::time_point then) {
  return std::round(seconds_between(now, then) * 1e3) / 1e3;
}

json describe_job(const History::Entry& job, Clock::time_point now) {
  const auto describe = [&](const engine::Span& span) {
    return json{{"stage", name(span.stage)},
                {"partition", span.partition ? json(*span.partition) : json()},
                {"lane", span.lane},
                {"start", seconds_from(now, span.start)},
                {"end", seconds_from(now, span.end)}};
  };
  return {{"id", job.job_id},
          {"request_id", log::escape(job.label)},
          {"kind", names(job.kind).prefix},
          {"submitted", seconds_from(now, job.timings.submitted)},
          {"spans", list_of(job.timings.spans, describe)}};
}

json describe_failure(const History::Entry& job, Clock::time_point now) {
  return {{"id", job.job_id},
          {"request_id", log::escape(job.label)},
          {"kind", names(job.kind).prefix},
          {"ended", seconds_from(now, job.timings.ended)},
          {"stage", name(job.failure->stage)},
          {"card", job.failure->card},
          {"message", log::escape(job.failure->message)}};
}

json describe_lane(const engine::LaneStatus& lane, const JobTable& jobs) {
  json described{{"name", lane.name},           {"device", lane.device},   {"vram_total", lane.vram_total},
                 {"vram_free", lane.vram_free}, {"retired", lane.retired}, {"wrong_proofs", lane.wrong_proofs}};
  if (lane.step) {
    described["step"] = {{"job", jobs.job_id(lane.step->job)},
                         {"stage", name(lane.step->stage)},
                         {"partition", lane.step->partition},
                         {"start", -lane.step->seconds}};
  }
  return described;
}

json describe_key(const filecoin::KeyStatus& key) {
  const std::string_view place = key.streamed ? "streamed" : "loaded";
  return {{"circuit", key.circuit.name()},
          {"lane", key.lane},
          {"state", key.leaving ? "leaving" : (key.loaded ? place : "loading")},
          {"loaded_share", key.loaded_share},
          {"device_bytes", key.device_bytes},
          {"host_bytes", key.host_bytes},
          {"jobs", key.jobs}};
}

}  // namespace

std::string cuzk_status(service::Service& service) {
  const JobTable& jobs = service.jobs();
  const filecoin::Status status = service.engine().status();
  const uint64_t budget = status.memory.budget, used = used_bytes(status.memory);
  const auto makes_witnesses = [](const filecoin::JobStatus& job) {
    return job.running && std::ranges::count(job.partitions, PartitionState::waiting) != 0;
  };
  return text_of({
      {"uptime_secs", service.metrics().uptime_seconds()},
      {"memory", {{"total_bytes", budget}, {"used_bytes", used}, {"available_bytes", budget - std::min(used, budget)}}},
      {"synthesis",
       {{"max_concurrent", engine::kTracks.size()}, {"active", std::ranges::count_if(status.jobs, makes_witnesses)}}},
      {"pipelines", list_of(status.jobs, [&](const auto& job) { return cuzk_pipeline(job, jobs); })},
      {"gpu_workers", cuzk_workers(status.lanes, jobs)},
      {"allocations", {{"srs", list_of(status.keys, cuzk_key)}, {"pce", json::array()}}},
      {"buffers", json::object()},
      {"counters", cuzk_counters(service.metrics(), status.jobs)},
  });
}

std::string activity(service::Service& service) {
  const JobTable& jobs = service.jobs();
  const History::Entries lately = service.history().jobs();  // first, so that no job is listed twice
  const History::Entries failures = service.history().failures();
  const filecoin::Status status = service.engine().status();
  const Clock::time_point now = Clock::now();

  const auto describe_unfinished = [&](const filecoin::JobStatus& job) {
    const std::string id = jobs.job_id(job.id);
    json described = describe_job({id, jobs.label(id), job.kind, {}, job.timings}, now);
    described["priority"] = kPriorities[size_t(job.priority)];
    described["partitions"] = list_of(job.partitions, [](PartitionState state) { return name(state); });
    return described;
  };
  json ended = json::array();
  for (const auto& job : lately) {
    if (now - job->timings.ended < kLookBack) ended.push_back(describe_job(*job, now));
  }
  const Metrics& metrics = service.metrics();
  return text_of({
      {"version", 1},
      {"draining", service.is_draining()},
      {"uptime", metrics.uptime_seconds()},
      {"completed", metrics.completed()},
      {"failed", metrics.failed()},
      {"memory", {{"budget", status.memory.budget}, {"used", used_bytes(status.memory)}}},
      {"lanes", list_of(status.lanes, [&](const auto& lane) { return describe_lane(lane, jobs); })},
      {"keys", list_of(status.keys, describe_key)},
      {"queue", list_of(status.jobs, describe_unfinished)},
      {"ended", ended},
      {"failures", list_of(failures, [&](const auto& job) { return describe_failure(*job, now); })},
  });
}

}  // namespace filprove::server
