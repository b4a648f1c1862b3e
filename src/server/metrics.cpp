#include "server/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <ranges>

#include "base/resources.hpp"

namespace filprove::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Labels;

Labels labels_of(filecoin::Kind kind) { return {{"proof_kind", std::string(filecoin::names(kind).label)}}; }

void raise_to(Counter& counter, double total) { counter.Increment(total - counter.Value()); }

Histogram::BucketBoundaries duration_buckets() { return {0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600, 1800}; }

}  // namespace

struct Metrics::Families {
  Family<Counter>& counters(std::string_view name, const std::string& help) {
    return prometheus::BuildCounter().Name(std::string(name)).Help(help).Register(registry);
  }
  Family<Gauge>& gauges(std::string_view name, const std::string& help) {
    return prometheus::BuildGauge().Name(std::string(name)).Help(help).Register(registry);
  }

  const engine::Clock::time_point started = engine::Clock::now();
  std::mutex reading;
  prometheus::Registry registry;

  Counter& completed = counters("cuzk_proofs_completed_total", "Jobs that gave a verified proof.").Add({});
  Counter& failed = counters("cuzk_proofs_failed_total", "Jobs that failed.").Add({});
  Family<Counter>& completed_by_kind = counters("cuzk_proofs_completed", "Jobs that gave a verified proof, by kind.");
  Family<Counter>& failed_by_kind = counters("cuzk_proofs_failed", "Jobs that failed, by kind.");
  Family<Histogram>& duration = prometheus::BuildHistogram()
                                    .Name("cuzk_proof_duration_seconds")
                                    .Help("From request to verified proof.")
                                    .Register(registry);
  Gauge& uptime = gauges("cuzk_uptime_seconds", "Since the daemon started.").Add({});
  Gauge& queue_depth = gauges("cuzk_queue_depth", "Jobs on which work has not begun.").Add({});
  Gauge& running = gauges("cuzk_running_jobs", "Jobs on which work has begun.").Add({});
  Gauge& workers = gauges("cuzk_gpu_workers", "Lanes, without WinningPoSt's own.").Add({});

  Counter& cancelled = counters("filprove_proofs_cancelled_total", "Jobs that nobody wanted any more.").Add({});
  Family<Counter>& stages = counters("filprove_stage_seconds_total", "Time in each stage, of jobs that have ended.");
  Family<Counter>& busy = counters(kBusySeconds, "The device's time in steps that have ended.");
  Family<Counter>& bus = counters(kBusBytes, "Bytes that have crossed the bus to or from a card.");
  Family<Gauge>& retired = gauges("filprove_lane_retired", "1 if the lane has failed its test and is out of service.");
  Family<Gauge>& memory = gauges(kMemoryBytes, "Host memory by use, and the budget for keys and witnesses.");
  Gauge& peak_resident = gauges(kPeakResidentBytes, "The most RAM that the daemon has held.").Add({});
};

// A series that exists from the start gives rate() its first step.
Metrics::Metrics() : families_(std::make_unique<Families>()) {
  for (const filecoin::Kind kind : filecoin::kKinds) {
    families_->completed_by_kind.Add(labels_of(kind));
    families_->failed_by_kind.Add(labels_of(kind));
    families_->duration.Add(labels_of(kind), duration_buckets());
  }
}

Metrics::~Metrics() = default;

void Metrics::count(filecoin::Kind kind, const engine::Outcome& outcome) {
  Families& f = *families_;
  Labels labels = labels_of(kind);
  if (!outcome.failure) {
    f.completed.Increment();
    f.completed_by_kind.Add(labels).Increment();
    f.duration.Add(labels, duration_buckets()).Observe(outcome.timings.total_seconds());
  } else if (outcome.failure->fault == Fault::cancelled) {
    f.cancelled.Increment();
  } else {
    f.failed.Increment();
    f.failed_by_kind.Add(labels).Increment();
  }
  for (const engine::Stage stage : engine::kStages) {
    labels["stage"] = engine::name(stage);
    f.stages.Add(labels).Increment(outcome.timings.seconds(stage));
  }
}

uint64_t Metrics::completed() const { return uint64_t(families_->completed.Value()); }
uint64_t Metrics::failed() const { return uint64_t(families_->failed.Value()); }
double Metrics::uptime_seconds() const { return engine::seconds_between(families_->started, engine::Clock::now()); }

std::string Metrics::text(const engine::Status& status, uint64_t queued_bytes) {
  Families& f = *families_;
  const std::lock_guard lock(f.reading);
  f.uptime.Set(uptime_seconds());
  f.queue_depth.Set(double(std::ranges::count(status.jobs, false, &engine::JobStatus::running)));
  f.running.Set(double(std::ranges::count(status.jobs, true, &engine::JobStatus::running)));
  f.workers.Set(double(std::ranges::count(status.lanes, false, &engine::LaneStatus::urgent)));
  for (const engine::LaneStatus& lane : status.lanes) {
    const Labels labels{{"lane", lane.name}};
    raise_to(f.busy.Add(labels), lane.busy_seconds);
    if (lane.vram_total != 0) raise_to(f.bus.Add(labels), double(lane.bytes_moved));
    f.retired.Add(labels).Set(lane.retired ? 1 : 0);
  }
  for (const auto& [use, bytes] : {std::pair{"budget", status.memory.budget},
                                   {"keys", status.memory.keys},
                                   {"witnesses", status.memory.witnesses},
                                   {"spare", status.memory.spare},
                                   {"requests", queued_bytes}}) {
    f.memory.Add({{"use", use}}).Set(double(bytes));
  }
  f.peak_resident.Set(double(peak_resident_bytes()));
  return prometheus::TextSerializer().Serialize(f.registry.Collect());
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

}  // namespace filprove::server
