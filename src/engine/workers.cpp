#include "engine/workers.hpp"

#include "base/checked.hpp"
#include "base/log.hpp"

namespace filprove::engine {
namespace {

std::vector<Lane> lanes_of(const machine::Hardware& hardware) {
  std::vector<Lane> lanes(hardware.lanes.size() + hardware.urgent.size());
  for (size_t i = 0; i < lanes.size(); ++i) {
    const bool urgent = i >= hardware.lanes.size();
    const auto& [name, ordinal, backend, _] = urgent ? hardware.urgent[i - hardware.lanes.size()] : hardware.lanes[i];
    const groth16::Backend::Memory memory = backend->memory();
    lanes[i] = {name, name + " (" + backend->name() + ")", ordinal, urgent, memory.total, backend.get()};
    lanes[i].device = backend->name();
    lanes[i].vram_free = memory.free;
  }
  return lanes;
}

}  // namespace

Workers::Workers(Options options, machine::Hardware its_hardware)
    : hardware(std::move(its_hardware)), scheduler(std::move(options), lanes_of(hardware)) {
  try {
    for (const Track track : kTracks) {
      start_thread([this, track](Lock& lock) { return prepare(lock, track); });
      start_thread([this, track](Lock& lock) { return conclude(lock, track); });
    }
    for (Lane& lane : scheduler.lanes()) {
      for (const auto work : {&Workers::manage_keys, &Workers::launch, &Workers::collect, &Workers::ask_driver}) {
        start_thread([this, work, &lane](Lock& lock) { return (this->*work)(lock, lane); });
      }
    }
  } catch (...) {
    close();
    throw;
  }
}

void Workers::announce() {
  if (const char* broken = kChecked ? scheduler.broken_invariant() : nullptr) abort_for(broken);
  ++announcements_;
  changed.notify_all();
}

void Workers::close() {
  Lock lock(mutex);
  scheduler.close();
  announce();
  changed.wait(lock, [this] { return scheduler.jobs().empty() && completions_running_ == 0; });
  closed_ = true;
  announce();
  lock.unlock();
  threads_.clear();
}

void Workers::start_thread(std::function<bool(Lock&)> work) {
  threads_.emplace_back([this, work = std::move(work)] {
    Lock lock(mutex);
    while (!closed_) {
      const bool has_worked = work(lock);
      const Scheduler::Deferred deferred = scheduler.take_deferred();
      if (has_worked || deferred.wake_others) announce();
      const auto has_changed = [this, seen = announcements_] { return announcements_ != seen; };
      if (!deferred.slow.empty()) {
        lock.unlock();
        for (const auto& call : deferred.slow) call();
        lock.lock();
      }
      if (has_worked || deferred.wake_others) continue;
      if (deferred.retry_at) {
        changed.wait_until(lock, *deferred.retry_at, has_changed);
      } else {
        changed.wait(lock, has_changed);
      }
    }
  });
}

Workers::Result Workers::attempt(Lock& lock, Stage stage, const Lane* lane, const std::function<void()>& work) {
  const Scheduler::Deferred deferred = scheduler.take_deferred();
  announce();
  lock.unlock();
  const std::string card = lane != nullptr ? lane->card : "";
  Result failure;
  try {
    for (const auto& call : deferred.slow) call();
    work();
  } catch (const Error& error) {
    failure = {error.fault(), error.what(), stage, card};
  } catch (const std::bad_alloc&) {
    failure = {Fault::memory, "the system has run out of memory", stage, card};
  } catch (const std::exception& error) {
    failure = {Fault::internal, error.what(), stage, card};
  }
  lock.lock();
  return failure;
}

bool Workers::prepare(Lock& lock, Track track) {
  const std::optional<Scheduler::Preparation> task = scheduler.begin_preparation(track);
  if (!task) return false;
  ThreadPool& pool = pool_for(track == Track::urgent);
  task->partition ? make_witness(lock, *task, pool) : describe(lock, *task, pool);
  return true;
}

void Workers::make_witness(Lock& lock, const Scheduler::Preparation& task, ThreadPool& pool) {
  const Job& job = *task.job;
  std::shared_ptr<r1cs::Witness>& witness = task.job->partitions[*task.partition].buffer->witness;
  r1cs::FinalRange report;
  if (job.description.first_early_range) {
    report = [&](uint32_t begin, uint32_t end) {
      const Lock own(mutex);
      if (scheduler.witness_grew(task, {begin, end})) announce();
    };
  }
  const Result result = attempt(lock, Stage::witness, nullptr, [&] {
    if (witness.use_count() != 1) witness = std::make_shared<r1cs::Witness>(job.description.key->circuit->wide());
    job.work->witness(*task.partition, *witness, pool, report);
  });
  scheduler.end_witness(task, result);
}

void Workers::describe(Lock& lock, const Scheduler::Preparation& task, ThreadPool& pool) {
  Description description;
  Result result = attempt(lock, Stage::decode, nullptr, [&] { description = task.job->work->describe(pool); });
  if (auto fit_check = result ? std::nullopt : scheduler.fit_check(*task.job, description)) {
    result = attempt(lock, Stage::key, nullptr, [&] {
      auto& [lane, planning] = *fit_check;
      if (!scheduler.options().witnesses_before_key) planning.origin->require_present();
      plan(planning, *lane, lane->vram_total);
    });
  }
  scheduler.end_description(task, std::move(description), result);
}

bool Workers::conclude(Lock& lock, Track track) {
  if (std::optional<Job> job = scheduler.take_ended(track)) {
    ++completions_running_;
    attempt(lock, Stage::verify, nullptr, [&] {
      Outcome outcome{job->id, std::move(job->failure), std::move(job->timings)};
      const Completion done = std::move(job->done);
      job.reset();
      if (done) done(std::move(outcome));
    });
    --completions_running_;
    return true;
  }

  std::optional<Scheduler::Check> check = scheduler.begin_check(track);
  if (!check) return false;
  ThreadPool& pool = pool_for(track == Track::urgent);
  const Result result = attempt(lock, Stage::verify, nullptr, [&] {
    pool.for_each(check->items.size(), [&](size_t i) {
      Scheduler::Check::Item& item = check->items[i];
      const Attempt& computed = check->job->partitions[item.partition].attempt;
      item.start = Clock::now();
      item.accepted = check->job->work->accept(item.partition, *computed.key, computed.points, pool);
      item.end = Clock::now();
    });
  });
  scheduler.end_check(*check, result);
  return true;
}

bool Workers::manage_keys(Lock& lock, Lane& lane) {
  std::optional<Scheduler::KeyTask> task = scheduler.begin_key_task(lane);
  if (!task) return false;
  std::visit([&](auto& one) { carry_out(lock, lane, std::move(one)); }, *task);
  return true;
}

void Workers::carry_out(Lock& lock, Lane& lane, Scheduler::Release release) {
  attempt(lock, Stage::key, &lane, [&] {
    release.memory.reset();
    release.source.reset();
    if (!release.where.empty()) log::info("freed {} {}", release.copy->origin->demand.name, release.where);
  });
  scheduler.end_release(lane, release);
}

void Workers::plan(KeyPlanning& planning, const Lane& lane, uint64_t free_vram) const {
  planning.plan(scheduler.options(), free_vram, [&](uint32_t batch, groth16::Budget budget) {
    return lane.backend->plan(*planning.origin->circuit, batch, budget);
  });
}

void Workers::carry_out(Lock& lock, Lane& lane, KeyPlanning planning) {
  const Clock::time_point start = Clock::now();
  const Result result = attempt(lock, Stage::key, &lane, [&] {
    if (!planning.demand.making_bytes) {
      planning.opened = planning.origin->open(*lane.backend, pool_for(lane.urgent));
      planning.identity = planning.opened.source->identity();
      planning.demand.form = planning.opened.source->form();
    }
    plan(planning, lane, lane.backend->memory().free);
  });
  scheduler.end_planning(lane, std::move(planning), start, result);
}

void Workers::carry_out(Lock& lock, Lane& lane, Scheduler::Load load) {
  const Clock::time_point start = Clock::now();
  const KeyOrigin& origin = *load.copy->origin;
  const groth16::Plan& plan = load.copy->plan;
  const Progress progress = stopping_unless([&](double share) { return scheduler.load_may_go_on(load, share); });
  std::string kernels;
  const Result result = attempt(lock, Stage::key, &lane, [&] {
    const OpenKey key = load.opened.source ? load.opened : origin.open(*lane.backend, pool_for(lane.urgent));
    const bool reads_later = plan.rereads() || load.shared;
    load.loaded = lane.backend->load(*key.source, origin.circuit, plan, progress, std::move(load.shared));
    load.opened = {reads_later ? key.source : nullptr, key.verifying_key};
    log::info("loaded {} on {} from {} in {:.1f} s: {} of VRAM, and up to {} of RAM", origin.demand.name, lane.name,
              key.source->description(), seconds_between(start, Clock::now()), format_size(plan.device_bytes),
              format_size(plan.host_bytes));
    kernels = lane.backend->kernels();  // Any other thread might have to wait for a load.
  });
  if (!result) lane.kernels = kernels;
  scheduler.end_load(lane, std::move(load), start, result);
}

void Workers::carry_out(Lock& lock, Lane& lane, Scheduler::Pin pin) {
  const Progress progress = stopping_unless([&](double share) { return scheduler.pin_may_go_on(lane, share); });
  const Result result = attempt(lock, Stage::key, &lane, [&] {
    const std::string what = format_size(pin.ranges.bytes()) + " of " + pin.copy->origin->demand.name;
    if (!pin.resumes) log::info("pinning {} in RAM, in the background", what);
    lane.backend->pin(*pin.source, pin.ranges, *pin.points, progress);
    log::info("pinned {} in RAM", what);
  });
  scheduler.end_pin(lane, pin, result);
}

Progress Workers::stopping_unless(std::function<bool(double share)> may_go_on) {
  return [this, may_go_on = std::move(may_go_on)](uint64_t done, uint64_t total) {
    const Lock own(mutex);
    const bool goes_on = may_go_on(total == 0 ? 0 : double(done) / double(total));
    if (!goes_on && done < total) fail(Fault::cancelled, "it was stopped");
  };
}

bool Workers::ask_driver(Lock& lock, Lane& lane) {
  if (lane.retired || !std::exchange(lane.wants_reading, false)) return false;
  lane.is_reading = true, ++lane.readings;
  bool is_lost = false;
  uint64_t free = lane.vram_free;
  attempt(lock, Stage::key, &lane, [&] {
    is_lost = lane.backend->is_lost();
    free = lane.backend->memory().free;
  });
  lane.is_reading = false, lane.vram_free = free;
  if (is_lost) scheduler.give_up_all();
  return true;
}

bool Workers::launch(Lock& lock, Lane& lane) {
  groth16::Backend& backend = *lane.backend;
  if (Scheduler::needs_examination(lane)) {
    const bool plain = lane.why_plain.has_value();
    const Result result = attempt(lock, Stage::verify, &lane, [&] {
      backend.keep_to_plain_methods(plain);
      backend.test_kernels();
      if (scheduler.options().probe) scheduler.options().probe(backend, pool_for(lane.urgent));
    });
    bool is_lost = false;
    attempt(lock, Stage::verify, &lane, [&] { is_lost = backend.is_lost(); });
    if (is_lost) scheduler.give_up_all();
    scheduler.end_examination(lane, result);
    return true;
  }

  Step* step = scheduler.begin_step(lane);
  if (step == nullptr) return false;
  const Step::Share first = step->shares.front();
  const bool takes_rows = step->reads_rows();
  std::vector<std::shared_ptr<const r1cs::Witness>> held;
  std::vector<const r1cs::Witness*> witnesses;
  for (const Step::Share& share : step->shares) {
    if (!takes_rows) witnesses.push_back(held.emplace_back(share.partition().buffer->witness).get());
  }
  groth16::LoadedKey& key = *step->key->loaded;
  const groth16::VariableRange range{step->range.begin,
                                     std::min(step->range.end, step->key->origin->circuit->variables())};
  const Result result = attempt(lock, step->stage, &lane, [&] {
    backend.keep_to_plain_methods(step->plain);
    if (step->stage == Stage::sums) {
      step->sums = backend.sums(key, witnesses, range);
    } else {
      step->h = takes_rows ? backend.quotient_of_rows(key, first.job->work->rows(first.index))
                           : backend.quotient(key, *witnesses.front());
    }
  });
  scheduler.end_launch(lane, *step, result);
  return true;
}

bool Workers::collect(Lock& lock, Lane& lane) {
  Step* step = Scheduler::step_to_collect(lane);
  if (step == nullptr) return false;
  groth16::Timed<std::vector<groth16::Points>> points;
  const Result result = step->failed ? std::nullopt : attempt(lock, step->stage, &lane, [&] {
    if (step->stage == Stage::quotient) {
      const groth16::Timed<G1> h = step->h.get();
      points = {{{h.value}}, h.seconds};
      return;
    }
    const groth16::Timed<std::vector<groth16::Sums>> batch = step->sums.get();
    for (const groth16::Sums& sums : batch.value) points.value.push_back({{}, sums});
    points.seconds = batch.seconds;
  });
  scheduler.end_step(lane, points, result);
  return true;
}

}  // namespace filprove::engine
