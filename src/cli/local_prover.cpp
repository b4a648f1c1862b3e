// The Prover that is an engine in this process.
#include <algorithm>
#include <future>

#include "base/resources.hpp"
#include "cli/prover.hpp"

namespace filprove::cli {
namespace {

using engine::Stage;

// The outcome of the job that `start` begins, or its failure as an exception.
filecoin::Outcome await(const std::function<void(filecoin::Completion)>& start) {
  const auto promise = std::make_shared<std::promise<filecoin::Outcome>>();
  std::future<filecoin::Outcome> future = promise->get_future();
  start([promise](filecoin::Outcome outcome) { promise->set_value(std::move(outcome)); });
  filecoin::Outcome outcome = future.get();
  if (outcome.failure) throw Error(outcome.failure->fault, outcome.failure->message);
  return outcome;
}

// How many of the job's partitions have been through these stages, as a share of all.
double share_done(const filecoin::JobStatus& job, std::initializer_list<Stage> stages) {
  size_t done = 0;
  for (const Stage stage : stages) done += std::ranges::count(job.timings.spans, stage, &engine::Span::stage);
  return std::min(1.0, double(done) / double(stages.size() * job.partitions.size()));
}

std::pair<std::string, double> activity(const filecoin::Status& status) {
  for (const filecoin::KeyStatus& key : status.keys) {
    if (!key.loaded) return {"loading the key", key.loaded_share};
  }
  if (status.jobs.empty()) return {};
  const filecoin::JobStatus& job = status.jobs.front();
  if (job.partitions.empty()) return {"checking the input", 0};
  if (std::ranges::count(job.partitions, engine::PartitionState::waiting) != 0) {
    return {"computing the witness", share_done(job, {Stage::witness})};
  }
  if (status.keys.empty()) return {"loading the key", 0};
  return {"proving", share_done(job, {Stage::quotient, Stage::sums})};
}

class LocalProver final : public Prover {
 public:
  LocalProver(filecoin::EngineOptions options, machine::Hardware hardware)
      : engine_(std::move(options), std::move(hardware)) {}

  Reply prove(std::shared_ptr<const filecoin::Request> request) override {
    const engine::Priority priority = filecoin::default_priority(request->kind);
    filecoin::Outcome outcome =
        await([&](filecoin::Completion done) { engine_.submit(std::move(request), priority, std::move(done)); });
    Reply reply{std::move(outcome.proof), outcome.statement, {{"waiting", outcome.timings.waiting_seconds()}}};
    for (const Stage stage : engine::kStages) reply.stages.emplace_back(name(stage), outcome.timings.seconds(stage));
    return reply;
  }

  double preload(filecoin::CircuitId circuit) override {
    const filecoin::Outcome outcome =
        await([&](filecoin::Completion done) { engine_.preload(circuit, engine::Displace::nothing, std::move(done)); });
    return outcome.timings.total_seconds();
  }

  Reading read() override {
    const filecoin::Status status = engine_.status();
    Reading reading{.device = status.lanes.front().device, .busy_seconds = 0, .peak_ram = peak_resident_bytes()};
    for (const auto& [ordinal, seconds] : status.card_busy_seconds) {
      *reading.busy_seconds += seconds / double(status.card_busy_seconds.size());
    }
    for (const engine::LaneStatus& lane : status.lanes) {
      if (reading.kernels.empty() && !lane.urgent) reading.kernels = lane.kernels;
      if (lane.vram_total == 0) continue;
      reading.bytes_moved = reading.bytes_moved.value_or(0) + lane.bytes_moved;
      reading.vram_used = std::max(reading.vram_used.value_or(0), lane.vram_total - lane.vram_free);
    }
    reading.cpu_seconds = cpu_seconds();
    reading.key_host_bytes = 0;
    for (const filecoin::KeyStatus& key : status.keys) *reading.key_host_bytes += key.host_bytes;
    reading.uses_derived_key = std::ranges::any_of(
        status.keys, [](const filecoin::KeyStatus& key) { return key.form == groth16::Form::derived && !key.leaving; });
    std::tie(reading.activity, reading.activity_share) = activity(status);
    return reading;
  }

 private:
  filecoin::Engine engine_;
};

}  // namespace

std::unique_ptr<Prover> local_prover(filecoin::EngineOptions options, machine::Hardware hardware) {
  return std::make_unique<LocalProver>(std::move(options), std::move(hardware));
}

}  // namespace filprove::cli
