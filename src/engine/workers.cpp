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
    lanes[i] = {name, name + " (" + backend->name() + ")", ordinal, urgent, backend->memory().total, backend.get()};
  }
  return lanes;
}

}  // namespace

Workers::Workers(Options options, machine::Hardware its_hardware)
    : hardware(std::move(its_hardware)), scheduler(std::move(options), lanes_of(hardware)) {
  try {
    for (const Track track : kTracks) {
      employ([this, track](Lock& lock) { return prepare(lock, track); });
      employ([this, track](Lock& lock) { return conclude(lock, track); });
    }
    for (Lane& lane : scheduler.lanes()) {
      for (const auto work : {&Workers::tend_keys, &Workers::launch, &Workers::collect}) {
        employ([this, work, &lane](Lock& lock) { return (this->*work)(lock, lane); });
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

void Workers::employ(std::function<bool(Lock&)> work) {
  threads_.emplace_back([this, work = std::move(work)] {
    Lock lock(mutex);
    while (!closed_) {
      const bool has_worked = work(lock);
      const Scheduler::Chores chores = scheduler.take_chores();
      if (has_worked || chores.wake_others) announce();
      const auto has_changed = [this, seen = announcements_] { return announcements_ != seen; };
      if (!chores.slow.empty()) {
        lock.unlock();
        for (const auto& chore : chores.slow) chore();
        lock.lock();
      }
      if (has_worked || chores.wake_others) continue;
      if (chores.retry_at) {
        changed.wait_until(lock, *chores.retry_at, has_changed);
      } else {
        changed.wait(lock, has_changed);
      }
    }
  });
}

Workers::Result Workers::attempt(Lock& lock, Stage stage, const Lane* lane, const std::function<void()>& work) {
  const Scheduler::Chores chores = scheduler.take_chores();
  announce();
  lock.unlock();
  const std::string card = lane != nullptr ? lane->card : "";
  Result failure;
  try {
    for (const auto& chore : chores.slow) chore();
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
  if (auto prospect = result ? std::nullopt : scheduler.prospect(*task.job, description)) {
    result = attempt(lock, Stage::key, nullptr, [&] {
      auto& [lane, survey] = *prospect;
      if (!scheduler.options().witnesses_before_key) survey.origin->require_present();
      plan(survey, *lane, lane->vram_total);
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

bool Workers::tend_keys(Lock& lock, Lane& lane) {
  std::optional<Scheduler::KeyTask> task = scheduler.begin_key_task(lane);
  if (!task) return false;
  std::visit([&](auto& one) { carry_out(lock, lane, std::move(one)); }, *task);
  return true;
}

void Workers::carry_out(Lock& lock, Lane& lane, KeyCache::Release release) {
  attempt(lock, Stage::key, &lane, [&] {
    release.placed = {};
    log::info("freed {} on {}{}", release.copy->origin->demand.name, lane.name,
              release.whole ? "" : "; its pinned copy stays in RAM");
  });
  scheduler.end_release(release);
}

void Workers::plan(Survey& survey, const Lane& lane, uint64_t free_vram) const {
  survey.plan(scheduler.options(), free_vram, [&](uint32_t batch, groth16::Budget budget) {
    return lane.backend->plan(*survey.origin->circuit, batch, budget);
  });
}

void Workers::carry_out(Lock& lock, Lane& lane, Survey survey) {
  const Clock::time_point start = Clock::now();
  const Result result = attempt(lock, Stage::key, &lane, [&] {
    if (!survey.demand.making_bytes) {
      survey.opened = survey.origin->open(survey.distrusted, *lane.backend, pool_for(lane.urgent));
      survey.identity = survey.opened.source->identity();
      survey.demand.form = survey.opened.source->form();
    }
    plan(survey, lane, lane.backend->memory().free);
  });
  scheduler.end_survey(lane, std::move(survey), start, result);
}

void Workers::carry_out(Lock& lock, Lane& lane, Scheduler::Load load) {
  const Clock::time_point start = Clock::now();
  const KeyOrigin& origin = *load.copy->origin;
  const groth16::Plan& plan = load.copy->plan;
  const Progress progress = [&](uint64_t done, uint64_t total) {
    const Lock own(mutex);
    const bool goes_on = scheduler.load_may_go_on(load, total == 0 ? 0 : double(done) / double(total));
    if (!goes_on && done < total) fail(Fault::cancelled, "the load was stopped");
  };
  const Result result = attempt(lock, Stage::key, &lane, [&] {
    const OpenKey key = load.opened.source ? load.opened : origin.open({}, *lane.backend, pool_for(lane.urgent));
    load.placed.on_card = lane.backend->load(*key.source, origin.circuit, plan, progress);
    load.placed.host_copy = load.placed.on_card->host_copy();
    load.opened = {plan.rereads() ? key.source : nullptr, key.verifying_key};
    log::info("loaded {} on {} from {} in {:.1f} s: {} of VRAM, {} of RAM", origin.demand.name, lane.name,
              key.source->description(), seconds_between(start, Clock::now()), format_size(plan.device_bytes),
              format_size(plan.host_bytes));
  });
  lane.kernels = lane.backend->kernels();  // Any other thread might have to wait for a load.
  scheduler.end_load(lane, std::move(load), start, result);
}

bool Workers::launch(Lock& lock, Lane& lane) {
  groth16::Backend& backend = *lane.backend;
  if (Scheduler::needs_examination(lane)) {
    const bool plain = lane.why_plain.has_value();
    bool is_lost = false;
    const Result result = attempt(lock, Stage::verify, &lane, [&] {
      is_lost = backend.is_lost();
      if (is_lost) fail(Fault::device, "it has met an error that only a new process can recover from");
      backend.keep_to_plain_methods(plain);
      backend.test_kernels();
      if (scheduler.options().probe) scheduler.options().probe(backend, pool_for(lane.urgent));
    });
    scheduler.end_examination(lane, result, is_lost);
    return true;
  }

  Step* step = scheduler.begin_step(lane);
  if (step == nullptr) return false;
  const Step::Share& first = step->shares.front();
  const bool takes_rows = step->stage == Stage::quotient && first.job->description.has_rows;
  std::vector<std::shared_ptr<const r1cs::Witness>> held;
  std::vector<const r1cs::Witness*> witnesses;
  for (const Step::Share& share : step->shares) {
    if (!takes_rows) witnesses.push_back(held.emplace_back(share.partition().buffer->witness).get());
  }
  groth16::LoadedKey& key = *step->key->placed.on_card;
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
