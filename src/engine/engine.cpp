#include "engine/engine.hpp"

#include <algorithm>
#include <thread>

#include "engine/health.hpp"
#include "engine/key_loader.hpp"
#include "engine/workers.hpp"

namespace filprove::engine {
namespace {

void cancel_job(Job& job) { job.fail({Fault::cancelled, "the job was cancelled", job.last_stage()}); }

LaneStatus status_of(const Lane& lane, Clock::time_point now) {
  LaneStatus status{.name = lane.name,
                    .ordinal = lane.ordinal,
                    .urgent = lane.urgent,
                    .busy_seconds = lane.busy_seconds,
                    .wrong_proofs = lane.wrong_proofs,
                    .retired = lane.retired.has_value()};
  if (!lane.steps.empty()) {
    const Step& step = lane.steps.front();
    const Step::Share& first = step.shares.front();
    status.step = {first.job->id, first.job->kind, step.stage, first.index, seconds_between(step.started, now)};
  }
  return status;
}

KeyStatus status_of(const Key& key, const std::list<Job>& jobs, Clock::time_point now) {
  const auto needs_it = [&](const Job& job) {
    return job.circuit_id == key.circuit && job.uses(*key.lane) && !job.preload;
  };
  return {.circuit = key.circuit,
          .lane = key.lane->name,
          .loaded = key.loaded != nullptr,
          .loaded_share = key.loaded_share,
          .leaving = key.leaving,
          .derived = !key.derived.empty(),
          .streamed = key.plan.streams(),
          .device_bytes = key.plan.device_bytes,
          .host_bytes = key.plan.host_bytes,
          .jobs = uint32_t(std::ranges::count_if(jobs, needs_it)),
          .idle_seconds = key.steps != 0 ? 0 : seconds_between(key.last_used, now)};
}

}  // namespace

// The shared state, and the threads that work on it.
class Pipeline : public State {
 public:
  Pipeline(Options engine_options, Hardware engine_hardware)
      : State(std::move(engine_options), std::move(engine_hardware)) {
    try {
      employ_all();
    } catch (...) {
      close();
      throw;
    }
  }

  JobId enqueue(Job job) {
    const Lock lock(mutex);
    job.id = ++last_id_;
    job.timings.submitted = Clock::now();
    if (job.track == Track::urgent && lanes.back().retired) job.track = Track::deadline;
    if (closing_) cancel_job(job);
    fail_if_stranded(*this, job);
    const auto place = std::ranges::find_if(jobs, [&](const Job& other) { return job.precedes(other); });
    jobs.insert(place, std::move(job));
    announce();
    return last_id_;
  }

  void drain(Lock& lock) {
    changed.wait(lock, [this] { return jobs.empty() && completions_running == 0; });
  }

  void close() {
    Lock lock(mutex);
    closing_ = true;
    for (Job& job : jobs) cancel_job(job);
    for (Key& key : keys.all()) key.leaving = true;
    announce();
    drain(lock);
    closed_ = true;
    unlocked(lock, [this] { threads_.clear(); });
  }

 private:
  void employ_all() {
    for (const Track track : kTracks) {
      employ([this, track](Lock& lock) { return prepare(*this, lock, track); });
      employ([this, track](Lock& lock) { return conclude(*this, lock, track); });
    }
    for (Lane& lane : lanes) {
      employ([loader = KeyLoader(*this, lane)](Lock& lock) mutable { return loader.work(lock); });
      employ([this, &lane](Lock& lock) { return start_step(*this, lock, lane); });
      employ([this, &lane](Lock& lock) { return collect_step(*this, lock, lane); });
    }
  }

  void employ(std::function<bool(Lock&)> work) {
    threads_.emplace_back([this, work = std::move(work)] {
      Lock lock(mutex);
      while (!closed_) {
        const auto has_changed = [this, seen = announcements] { return announcements != seen; };
        retry_at.reset();
        if (work(lock)) {
          announce();
        } else if (const std::optional<Clock::time_point> deadline = retry_at) {
          changed.wait_until(lock, *deadline, has_changed);
        } else {
          changed.wait(lock, has_changed);
        }
      }
    });
  }

  JobId last_id_ = 0;
  bool closing_ = false;
  bool closed_ = false;
  std::vector<std::jthread> threads_;
};

Engine::Engine(Options options, Hardware hardware)
    : pipeline_(std::make_unique<Pipeline>(std::move(options), std::move(hardware))) {}

Engine::~Engine() { pipeline_->close(); }

const Options& Engine::options() const { return pipeline_->options; }

JobId Engine::submit(std::shared_ptr<const filecoin::Request> request, Priority priority, Completion done) {
  const filecoin::Kind kind = request->kind;
  return pipeline_->enqueue({.kind = kind,
                             .priority = priority,
                             .track = track_for(kind, priority),
                             .done = std::move(done),
                             .request = std::move(request)});
}

JobId Engine::preload(filecoin::CircuitId circuit, Displace displace, Completion done) {
  return pipeline_->enqueue({.kind = circuit.kind,
                             .priority = Priority::low,
                             .track = circuit.kind == filecoin::Kind::winning_post ? Track::urgent : Track::sealing,
                             .preload = displace,
                             .done = std::move(done),
                             .circuit_id = circuit});
}

std::optional<bool> Engine::cancel(JobId job) {
  const Lock lock(pipeline_->mutex);
  const auto found = std::ranges::find(pipeline_->jobs, job, &Job::id);
  if (found == pipeline_->jobs.end()) return {};
  cancel_job(*found);
  pipeline_->announce();
  return found->running;
}

size_t Engine::position(JobId job) const {
  const Lock lock(pipeline_->mutex);
  const auto found = std::ranges::find(pipeline_->jobs, job, &Job::id);
  if (found == pipeline_->jobs.end()) return 0;
  return std::count_if(pipeline_->jobs.begin(), found, [&](const Job& ahead) {
    return !ahead.preload && !ahead.failure && (ahead.track == Track::urgent) == (found->track == Track::urgent);
  });
}

Engine::Eviction Engine::evict(filecoin::CircuitId circuit) {
  Lock lock(pipeline_->mutex);
  Eviction eviction;
  for (Key& key : pipeline_->keys.all()) {
    if (key.circuit != circuit || !key.is_ready()) continue;
    eviction.was_loaded = true;
    if (key.steps != 0 || pipeline_->claimant(circuit, *key.lane) != nullptr) continue;
    key.leaving = true;
    eviction.freed_bytes += key.plan.device_bytes + key.plan.host_bytes;
  }
  if (eviction.freed_bytes == 0) return eviction;
  pipeline_->announce();
  pipeline_->changed.wait(lock, [&] {
    return std::ranges::none_of(pipeline_->keys.all(),
                                [&](const Key& key) { return key.circuit == circuit && key.leaving; });
  });
  return eviction;
}

void Engine::drain() {
  Lock lock(pipeline_->mutex);
  pipeline_->drain(lock);
}

Status Engine::status() const {
  Lock lock(pipeline_->mutex);
  const Clock::time_point now = Clock::now();
  Status status{.memory = pipeline_->budget.books(), .threads = pipeline_->hardware.pool->size()};
  for (const Job& job : pipeline_->jobs) {
    if (!job.preload) status.jobs.push_back(job.status(now));
  }
  for (const Lane& lane : pipeline_->lanes) status.lanes.push_back(status_of(lane, now));
  for (const auto& [ordinal, busy] : pipeline_->cards_busy) status.card_busy_seconds[ordinal] = busy.seconds();
  for (const Key& key : pipeline_->keys.all()) status.keys.push_back(status_of(key, pipeline_->jobs, now));
  lock.unlock();

  auto lane = pipeline_->lanes.begin();
  for (LaneStatus& entry : status.lanes) {
    const groth16::Backend& backend = (lane++)->backend;
    entry.device = backend.name();
    entry.bytes_moved = backend.bytes_moved();
    if (entry.retired || backend.is_lost()) continue;
    const groth16::Backend::Memory memory = backend.memory();
    entry.vram_total = memory.total;
    entry.vram_free = memory.free;
  }
  return status;
}

}  // namespace filprove::engine
