#include "server/watch/reports.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/log.hpp"
#include "service/version.hpp"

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

std::string dumped(const json& document) { return document.dump(-1, ' ', false, json::error_handler_t::replace); }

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
    const auto ms_of = [&](Stage stage) { return std::llround(job.timings.seconds(stage, index) * 1e3); };
    partitions.push_back({{"index", index},
                          {"state", cuzk_state(job, index)},
                          {"synth_ms", ms_of(Stage::witness)},
                          {"gpu_ms", ms_of(Stage::quotient) + ms_of(Stage::sums)}});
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

std::string_view result_of(const History::Entry& job) {
  return !job.failure ? "proved" : job.failure->fault == Fault::cancelled ? "cancelled" : "failed";
}

json describe_job(const History::Entry& job, Clock::time_point now) {
  const auto describe = [&](const engine::Span& span) {
    return json{{"stage", name(span.stage)},
                {"partition", span.partition ? json(*span.partition) : json()},
                {"lane", span.lane},
                {"start", seconds_from(now, span.start)},
                {"end", seconds_from(now, span.end)}};
  };
  const bool is_recent = now - job.timings.ended < kLookBack;
  return {{"id", job.job_id},
          {"request_id", log::escape(job.label)},
          {"kind", names(job.kind).prefix},
          {"miner", job.miner == 0 ? "" : "f0" + std::to_string(job.miner)},
          {"sectors", job.sectors},
          {"sold", job.sold},
          {"submitted", seconds_from(now, job.timings.submitted)},
          {"spans", is_recent ? list_of(job.timings.spans, describe) : json::array()}};
}

json describe_ended(const History::Entry& job, Clock::time_point now) {
  json described = describe_job(job, now);
  described["result"] = result_of(job);
  described["ended"] = seconds_from(now, job.timings.ended);
  if (job.serial != 0) described["serial"] = job.serial;
  described["waited"] = job.timings.waiting_seconds();
  described["stages"] = json::array();
  for (const Stage stage : engine::kStages) {
    if (const double seconds = job.timings.seconds(stage); seconds > 0)
      described["stages"].push_back({name(stage), seconds});
  }
  return described;
}

json describe_failure(const History::Entry& job, Clock::time_point now) {
  json described = describe_ended(job, now);
  described["stage"] = name(job.failure->stage);
  described["card"] = job.failure->card;
  described["message"] = log::escape(job.failure->message);
  std::error_code unreadable;
  if (std::filesystem::exists(job.replay, unreadable)) described["replay"] = std::filesystem::absolute(job.replay);
  return described;
}

double unix_seconds(std::chrono::system_clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

json describe_concern(const service::Concern& concern) {
  return {{"state", name(concern.fitness)}, {"cause", log::escape(concern.cause)}, {"mend", log::escape(concern.mend)}};
}

json describe_readiness(const service::Readiness& readiness) {
  json circuits = json::array();
  for (const service::Readiness::Circuit& circuit : readiness.circuits) {
    if (!circuit.in_use) continue;
    json& described = circuits.emplace_back(describe_concern(circuit.state));
    described["circuit"] = circuit.id.name();
    described["required"] = circuit.required;
    if (const auto& rehearsal = circuit.rehearsal) {
      described["rehearsal"] = {{"result", name(rehearsal->result)},
                                {"time", unix_seconds(rehearsal->ended)},
                                {"seconds", rehearsal->seconds},
                                {"why", log::escape(rehearsal->why)}};
    }
  }
  return {{"state", name(readiness.fitness)},
          {"concerns", list_of(readiness.concerns, describe_concern)},
          {"circuits", circuits}};
}

// WinningPoSt's keys are outside the budget, and still take RAM.
json describe_memory(const filecoin::Status& status) {
  uint64_t outside = 0;
  for (const filecoin::KeyStatus& key : status.keys) {
    const auto is_its_urgent_lane = [&](const engine::LaneStatus& lane) {
      return lane.urgent && lane.name == key.lane;
    };
    if (std::ranges::any_of(status.lanes, is_its_urgent_lane)) outside += key.host_bytes;
  }
  return {{"budget", status.memory.budget},
          {"used", used_bytes(status.memory) + outside},
          {"resident", service::resident_bytes()}};
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return log::escape(name.data());
}

json describe_lane(const engine::LaneStatus& lane, const JobTable& jobs) {
  json described{{"name", lane.name},           {"device", lane.device},   {"vram_total", lane.vram_total},
                 {"vram_free", lane.vram_free}, {"retired", lane.retired}, {"wrong_proofs", lane.wrong_proofs}};
  if (lane.step) {
    described["step"] = {{"job", jobs.job_id(lane.step->job)},
                         {"kind", names(filecoin::kind_of(*lane.step)).prefix},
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
  return dumped({
      {"uptime_secs", service.metrics().uptime_seconds()},
      {"memory", {{"total_bytes", budget}, {"used_bytes", used}, {"available_bytes", budget - std::min(used, budget)}}},
      {"synthesis",
       {{"max_concurrent", engine::kTracks.size()}, {"active", std::ranges::count_if(status.jobs, makes_witnesses)}}},
      {"pipelines", list_of(status.jobs, [&](const auto& job) { return cuzk_pipeline(job, jobs); })},
      {"gpu_workers", cuzk_workers(status.lanes, jobs)},
      {"allocations", {{"srs", list_of(status.keys, cuzk_key)}, {"pce", json::array()}}},
      {"buffers",
       {{"synth_in_flight", 0},
        {"provers_in_flight", 0},
        {"aux_in_flight", 0},
        {"shells_in_flight", 0},
        {"pending_handles", 0}}},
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
    History::Entry entry{.job_id = id, .kind = job.kind, .timings = job.timings};
    if (const std::optional<service::Submission> submission = jobs.submission(id)) {
      const filecoin::Request& request = *submission->request;
      entry.label = submission->label;
      entry.miner = request.miner;
      entry.sectors = request.sector ? std::to_string(*request.sector) : "";
      entry.sold = submission->is_sold();
    }
    json described = describe_job(entry, now);
    described["priority"] = kPriorities[size_t(job.priority)];
    described["partitions"] = list_of(job.partitions, [](PartitionState state) { return name(state); });
    return described;
  };
  const auto describe_over = [&](const auto& job) { return describe_ended(*job, now); };
  const auto readiness = service.readiness();
  const auto describe_card = [&](const engine::LaneStatus& lane) {
    json described = describe_lane(lane, jobs);
    described["identity"] = readiness->identity_of(lane.name);
    return described;
  };
  const Metrics& metrics = service.metrics();
  return dumped({
      {"version", 1},
      {"release", service::version()},
      {"host", host_name()},
      {"now", unix_seconds(std::chrono::system_clock::now())},
      {"readiness", describe_readiness(*readiness)},
      {"draining", service.is_draining()},
      {"uptime", metrics.uptime_seconds()},
      {"completed", metrics.completed()},
      {"failed", metrics.failed()},
      {"memory", describe_memory(status)},
      {"lanes", list_of(status.lanes, describe_card)},
      {"keys", list_of(status.keys, describe_key)},
      {"queue", list_of(status.jobs, describe_unfinished)},
      {"ended", list_of(lately, describe_over)},
      {"chores", list_of(service.history().chores(), describe_over)},
      {"failures", list_of(failures, [&](const auto& job) { return describe_failure(*job, now); })},
  });
}

}  // namespace filprove::server
