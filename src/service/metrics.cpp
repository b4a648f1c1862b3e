#include "service/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <mutex>
#include <ranges>

#include "base/log_queue.hpp"
#include "base/resources.hpp"
#include "service/version.hpp"

namespace filprove::service {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Labels;

Labels labels_of(filecoin::Kind kind) { return {{"proof_kind", std::string(filecoin::names(kind).label)}}; }

void raise_to(Counter& counter, double total) { counter.Increment(total - counter.Value()); }

Labels labels_of(filecoin::Kind kind, engine::Stage stage) {
  Labels labels = labels_of(kind);
  labels["stage"] = engine::name(stage);
  return labels;
}

Labels labels_of_sale(filecoin::Kind kind, bool failed) {
  Labels labels = labels_of(kind);
  labels["result"] = failed ? "failed" : "completed";
  return labels;
}

Histogram& series(Family<Histogram>& family, const Labels& labels) {
  return family.Add(labels,
                    Histogram::BucketBoundaries{0.05, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600, 1800});
}

double entries_in(const char* folder) {
  std::error_code unreadable;
  return double(std::ranges::distance(std::filesystem::directory_iterator(folder, unreadable)));
}

// Two of cuzk's counters lack the ending _total, which Prometheus's tools allow only to an untyped metric.
void drop_type_if_misnamed(prometheus::MetricFamily& family) {
  if (family.type != prometheus::MetricType::Counter || family.name.ends_with("_total")) return;
  family.type = prometheus::MetricType::Untyped;
  for (prometheus::ClientMetric& metric : family.metric) metric.untyped.value = metric.counter.value;
}

}  // namespace

struct Metrics::Families {
  Family<Counter>& counters(std::string_view name, const std::string& help) {
    return prometheus::BuildCounter().Name(std::string(name)).Help(help).Register(registry);
  }
  Family<Gauge>& gauges(std::string_view name, const std::string& help) {
    return prometheus::BuildGauge().Name(std::string(name)).Help(help).Register(registry);
  }
  Family<Histogram>& histograms(std::string_view name, const std::string& help) {
    return prometheus::BuildHistogram().Name(std::string(name)).Help(help).Register(registry);
  }

  void read_jobs(const std::vector<filecoin::JobStatus>& jobs);
  void read_lanes(const std::vector<engine::LaneStatus>& lanes);
  void read_memory(const engine::MemoryStatus& books, uint64_t queued_bytes);
  void read_readiness(const Readiness& readiness);

  const Clock::time_point started = Clock::now();
  std::mutex reading;
  prometheus::Registry registry;

  Counter& completed = counters("cuzk_proofs_completed_total", "Jobs that gave a verified proof.").Add({});
  Counter& failed = counters("cuzk_proofs_failed_total", "Jobs that failed.").Add({});
  Family<Counter>& completed_by_kind = counters("cuzk_proofs_completed", "Jobs that gave a verified proof, by kind.");
  Family<Counter>& failed_by_kind = counters("cuzk_proofs_failed", "Jobs that failed, by kind.");
  Family<Histogram>& duration = histograms("cuzk_proof_duration_seconds", "From request to verified proof.");
  Gauge& uptime = gauges("cuzk_uptime_seconds", "Since the daemon started.").Add({});
  Gauge& queue_depth = gauges("cuzk_queue_depth", "Jobs on which work has not begun.").Add({});
  Gauge& running = gauges("cuzk_running_jobs", "Jobs on which work has begun.").Add({});
  Gauge& workers = gauges("cuzk_gpu_workers", "Lanes, without WinningPoSt's own.").Add({});

  Family<Gauge>& build = gauges("filprove_build_info", "Always 1. The label has the version.");
  Gauge& fitness = gauges("filprove_readiness", "2 if the daemon is ready, 1 if degraded, 0 if unable.").Add({});
  Family<Gauge>& circuit_fitness = gauges("filprove_circuit_readiness", "The same for each circuit.");
  Family<Gauge>& rehearsed =
      gauges("filprove_rehearsal_timestamp_seconds", "When a circuit's last one ended, and how.");
  Counter& dropped_lines = counters("filprove_log_lines_dropped_total", "While nobody read the log.").Add({});
  Family<Counter>& sold = counters("filprove_market_proofs_total", "The jobs that were sold on the Snark Market.");
  Counter& cancelled = counters("filprove_proofs_cancelled_total", "Jobs that nobody wanted any more.").Add({});
  Family<Histogram>& stages = histograms("filprove_stage_seconds", "A proved job's time in each stage that it had.");
  Family<Histogram>& waiting = histograms("filprove_queue_wait_seconds", "A proved job's time in no stage.");
  Family<Gauge>& oldest = gauges("filprove_oldest_job_seconds", "The age of the oldest unfinished job, or 0.");
  Family<Gauge>& held =
      gauges("filprove_held_calls", "Calls that wait for a fault to pass, or for room in their queue.");
  Counter& full_queue = counters("filprove_queue_refusals_total", "Calls that found their queue full.").Add({});
  Counter& refused_connections =
      counters("filprove_connections_refused_total", "From outside the allowed networks.").Add({});
  Counter& skipped_sectors =
      counters("filprove_sectors_skipped_total", "Reported to a miner as bad, in a WindowPoSt.").Add({});
  Counter& failed_reads =
      counters("filprove_post_reads_failed_total", "PoSt calls that failed for want of their vanilla proofs.").Add({});
  Family<Gauge>& refused_tokens = gauges("filprove_miner_token_refused", "1 while a Lotus miner refuses our token.");
  Gauge& draining = gauges("filprove_draining", "1 once the daemon has been told to stop.").Add({});
  Family<Counter>& busy = counters("filprove_lane_busy_seconds_total", "A lane's time in steps that have ended.");
  Family<Counter>& card_busy = counters(kBusySeconds, "The time in which any lane of a card had a step under way.");
  Family<Counter>& bus = counters(kBusBytes, "Bytes that have crossed the bus to or from a card.");
  Family<Counter>& wrong = counters("filprove_lane_failed_checks_total", "Proofs that failed their check.");
  Family<Gauge>& retired = gauges("filprove_lane_retired", "1 if the lane has failed its test and is out of service.");
  Family<Gauge>& vram = gauges("filprove_lane_vram_bytes", "A card's total and free memory, as all processes see it.");
  Family<Gauge>& memory = gauges(kMemoryBytes, "Host memory by use, and the budget for keys and witnesses.");
  Counter& restarts = counters("filprove_prover_restarts_total", "Provers that the daemon has replaced.").Add({});
  Gauge& start_time = gauges("process_start_time_seconds", "When this prover started, since 1970.").Add({});
  Gauge& peak_resident = gauges(kPeakResidentBytes, "The most RAM that the daemon has held.").Add({});
  Gauge& resident = gauges("process_resident_memory_bytes", "The RAM that the daemon holds.").Add({});
  Counter& cpu = counters(kCpuSeconds, "The daemon's CPU time, in all threads.").Add({});
  Gauge& threads = gauges("process_threads", "The daemon's threads.").Add({});
  Gauge& descriptors = gauges("process_open_fds", "The daemon's open file descriptors.").Add({});
};

void Metrics::Families::read_jobs(const std::vector<filecoin::JobStatus>& jobs) {
  queue_depth.Set(double(std::ranges::count(jobs, false, &filecoin::JobStatus::running)));
  running.Set(double(std::ranges::count(jobs, true, &filecoin::JobStatus::running)));
  for (const filecoin::Kind kind : filecoin::kKinds) {
    double age = 0;
    for (const filecoin::JobStatus& job : jobs) age = std::max(age, job.kind == kind ? job.timings.total_seconds() : 0);
    oldest.Add(labels_of(kind)).Set(age);
  }
}

void Metrics::Families::read_lanes(const std::vector<engine::LaneStatus>& lanes) {
  workers.Set(double(std::ranges::count(lanes, false, &engine::LaneStatus::urgent)));
  for (const engine::LaneStatus& lane : lanes) {
    const Labels labels{{"lane", lane.name}};
    raise_to(busy.Add(labels), lane.busy_seconds);
    raise_to(wrong.Add(labels), double(lane.wrong_proofs));
    retired.Add(labels).Set(lane.retired ? 1 : 0);
    if (lane.vram_total == 0) continue;
    raise_to(bus.Add(labels), double(lane.bytes_moved));
    vram.Add({{"lane", lane.name}, {"part", "total"}}).Set(double(lane.vram_total));
    vram.Add({{"lane", lane.name}, {"part", "free"}}).Set(double(lane.vram_free));
  }
}

void Metrics::Families::read_memory(const engine::MemoryStatus& books, uint64_t queued_bytes) {
  for (const auto& [use, bytes] : {std::pair{"budget", books.budget},
                                   {"keys", books.keys},
                                   {"witnesses", books.witnesses},
                                   {"spare", books.spare},
                                   {"requests", queued_bytes}}) {
    memory.Add({{"use", use}}).Set(double(bytes));
  }
  peak_resident.Set(double(peak_resident_bytes()));
  resident.Set(double(resident_bytes()));
}

void Metrics::Families::read_readiness(const Readiness& readiness) {
  fitness.Set(double(readiness.fitness));
  for (const Readiness::Circuit& circuit : readiness.circuits) {
    circuit_fitness.Add({{"circuit", circuit.id.name()}}).Set(double(circuit.state.fitness));
    if (!circuit.rehearsal) continue;
    using Result = Rehearsal::Result;
    for (const Result result : {Result::passed, Result::skipped, Result::failed}) {
      Gauge& time = rehearsed.Add({{"circuit", circuit.id.name()}, {"result", std::string(name(result))}});
      if (result != circuit.rehearsal->result) {
        rehearsed.Remove(&time);
      } else {
        time.Set(double(std::chrono::system_clock::to_time_t(circuit.rehearsal->ended)));
      }
    }
  }
}

// A series that exists from the start gives rate() its first step.
Metrics::Metrics() : families_(std::make_unique<Families>()) {
  families_->build.Add({{"version", std::string(version())}}).Set(1);
  families_->start_time.SetToCurrentTime();
  for (const filecoin::Kind kind : {filecoin::Kind::porep, filecoin::Kind::snap}) {
    for (const bool failed : {false, true}) families_->sold.Add(labels_of_sale(kind, failed));
  }
  for (const filecoin::Kind kind : filecoin::kKinds) {
    families_->completed_by_kind.Add(labels_of(kind));
    families_->failed_by_kind.Add(labels_of(kind));
    series(families_->duration, labels_of(kind));
    series(families_->waiting, labels_of(kind));
    for (const engine::Stage stage : engine::kStages) series(families_->stages, labels_of(kind, stage));
  }
}

Metrics::~Metrics() = default;

void Metrics::count(filecoin::Kind kind, const filecoin::Outcome& outcome, bool sold) {
  Families& f = *families_;
  const Labels labels = labels_of(kind);
  if (outcome.failure && outcome.failure->fault == Fault::cancelled) return f.cancelled.Increment();
  (outcome.failure ? f.failed : f.completed).Increment();
  (outcome.failure ? f.failed_by_kind : f.completed_by_kind).Add(labels).Increment();
  if (sold) f.sold.Add(labels_of_sale(kind, outcome.failure.has_value())).Increment();
  if (outcome.failure) return;

  const engine::Timings& timings = outcome.timings;
  series(f.duration, labels).Observe(timings.total_seconds());
  series(f.waiting, labels).Observe(timings.waiting_seconds());
  for (const engine::Stage stage : engine::kStages) {
    if (std::ranges::count(timings.spans, stage, &engine::Span::stage) == 0) continue;
    series(f.stages, labels_of(kind, stage)).Observe(timings.seconds(stage));
  }
}

void Metrics::count_full_queue() { families_->full_queue.Increment(); }
void Metrics::count_refused_connection() { families_->refused_connections.Increment(); }
void Metrics::count_skipped_sectors(size_t sectors) { families_->skipped_sectors.Increment(double(sectors)); }
void Metrics::count_failed_read() { families_->failed_reads.Increment(); }

void Metrics::note_token(const std::string& miner, bool is_refused) {
  families_->refused_tokens.Add({{"miner", miner}}).Set(is_refused ? 1 : 0);
}

uint64_t Metrics::completed() const { return uint64_t(families_->completed.Value()); }
uint64_t Metrics::failed() const { return uint64_t(families_->failed.Value()); }

uint64_t Metrics::completed(filecoin::Kind kind) const {
  return uint64_t(families_->completed_by_kind.Add(labels_of(kind)).Value());
}

uint64_t Metrics::failed(filecoin::Kind kind) const {
  return uint64_t(families_->failed_by_kind.Add(labels_of(kind)).Value());
}

double Metrics::uptime_seconds() const { return seconds_between(families_->started, Clock::now()); }

std::string Metrics::text(const filecoin::Status& status, const ServiceStatus& service) {
  Families& f = *families_;
  const std::lock_guard lock(f.reading);
  f.read_jobs(status.jobs);
  f.read_lanes(status.lanes);
  for (const auto& [ordinal, seconds] : status.card_busy_seconds) {
    raise_to(f.card_busy.Add({{"card", std::to_string(ordinal)}}), seconds);
  }
  f.read_memory(status.memory, service.queued_bytes);
  for (const filecoin::Kind kind : filecoin::kKinds) {
    f.held.Add(labels_of(kind)).Set(double(service.held_calls[size_t(kind)]));
  }
  if (service.readiness) f.read_readiness(*service.readiness);
  raise_to(f.dropped_lines, double(log::dropped_lines()));
  f.uptime.Set(uptime_seconds());
  raise_to(f.restarts, service.restarts);
  f.draining.Set(service.draining ? 1 : 0);
  raise_to(f.cpu, cpu_seconds());
  f.threads.Set(entries_in("/proc/self/task"));
  f.descriptors.Set(entries_in("/proc/self/fd"));

  std::vector<prometheus::MetricFamily> families = f.registry.Collect();
  std::ranges::for_each(families, drop_type_if_misnamed);
  return prometheus::TextSerializer().Serialize(families);
}

uint64_t resident_bytes() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * ::sysconf(_SC_PAGESIZE);
}

std::string status_name(filecoin::Kind kind) {
  std::string name(filecoin::names(kind).label);
  std::ranges::replace(name, '_', '-');
  return name;
}

std::vector<double> samples(std::string_view text, std::string_view metric, std::string_view label) {
  std::vector<double> values;
  for (const auto part : std::views::split(text, '\n')) {
    const std::string_view line(part.begin(), part.end());
    if (line.substr(0, line.find_first_of("{ ")) != metric || line.find(label) == std::string_view::npos) continue;
    std::from_chars(line.begin() + (line.rfind(' ') + 1), line.end(), values.emplace_back());
  }
  return values;
}

}  // namespace filprove::service
