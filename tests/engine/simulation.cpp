#include "simulation.hpp"

#include <algorithm>
#include <random>

#include "engine/scheduler.hpp"

namespace filprove::engine {
namespace {

using namespace std::chrono_literals;
using groth16::List;
using groth16::Plan;
using Result = Scheduler::Result;

constexpr uint64_t kPiece = 64 * groth16::kMaxPieceBytes;
constexpr uint32_t kVariables = 6400;
constexpr size_t kUrgentKey = 0;

struct Violation {
  std::string what;
};

void require(bool holds, const char* what) {
  if (!holds) throw Violation{what};
}

// Counts its bytes for as long as it lives.
struct Allocation final : groth16::LoadedKey {
  Allocation(uint64_t& its_total, uint64_t its_bytes) : total(its_total), bytes(its_bytes) { total += bytes; }
  ~Allocation() override { total -= bytes; }

  uint64_t& total;
  uint64_t bytes;
  std::unique_ptr<Allocation> more;
};

struct FakeKey final : KeyOrigin {
  FakeKey(KeyId its_id, uint64_t witness_bytes, uint32_t witnesses)
      : KeyOrigin(its_id, {std::to_string(its_id), witness_bytes, witnesses}, nullptr) {}

  OpenKey open(const std::set<std::string>&, groth16::Backend&, ThreadPool&) const override { return {}; }

  // As a GPU's: two lists, each first resident, then pinned, then read at each use. A tight card needs RAM of its own.
  Plan place(uint32_t batch, groth16::Budget budget) const {
    Plan plan{.device_bytes = arena, .batch = std::min(batch, most_batch), .form = budget.form, .piece_bytes = kPiece};
    plan.host_bytes = budget.device_bytes < 2 * arena && pieces != 0 ? kGiB : 0;
    if (arena > budget.device_bytes || plan.host_bytes > budget.host_bytes) fail(Fault::memory, "too small");
    for (const List list : {List::h, List::l}) {
      const uint64_t resident = std::min(pieces, (budget.device_bytes - plan.device_bytes) / kPiece);
      const uint64_t pinned = std::min(pieces - resident, (budget.host_bytes - plan.host_bytes) / kPiece);
      const uint64_t points = kPiece / point_bytes(list);
      plan.lists[size_t(list)] = {resident * points, pinned * points, (pieces - resident - pinned) * points};
      plan.device_bytes += resident * kPiece;
      plan.host_bytes += pinned * kPiece;
    }
    return plan;
  }

  uint64_t arena = 0, pieces = 0;
  uint32_t most_batch = 1;
  bool has_derived = false, derived_is_bad = false;
};

enum class Health {
  sound,
  flaky,   // it errs now and then, and passes its examinations
  doomed,  // it will be lost or broken
  lost,
  broken,  // its results are wrong
};

struct FakeCard {
  uint64_t total = 0, used = 0;
  Health health = Health::sound;
};

struct Computed {
  unsigned quotients = 0;
  uint64_t variables = 0;
  std::string identity;
  bool wrong = false;
};

struct FakeJob {
  Description description;
  bool bad_input = false, cancelled = false, ended = false;
  std::map<std::pair<uint32_t, unsigned>, Computed> attempts;  // by partition and restarts
  std::set<uint32_t> accepted;
  std::map<size_t, size_t> steps_waited_for;  // by lane
};

// One of the engine's threads. It sleeps as they do, so a missing announcement shows as a job that never ends.
struct Actor {
  using Finish = std::function<void()>;
  std::function<Finish()> begin;
  Finish finish;
  std::optional<uint64_t> asleep_since;
  std::optional<Clock::time_point> retry_at;
};

class World {
 public:
  World(uint64_t seed, bool eventful, const std::function<Remedy(const Incident&)>& remedy_for)
      : random_(seed), eventful_(eventful) {
    cards_.resize(eventful ? 1 + below(8) : 2);
    std::vector<Lane> lanes(2 * cards_.size());
    for (size_t i = 0; i < cards_.size(); ++i) {
      cards_[i] = {eventful ? pick({4, 8, 11, 16, 24, 80}) * kGiB : 80 * kGiB};
      if (eventful && one_in(3)) cards_[i].health = one_in(2) ? Health::flaky : Health::doomed;
      lanes[i] = {"lane", "card", int(i), false, cards_[i].total};
      lanes[cards_.size() + i] = {"urgent lane", "card", int(i), true, cards_[i].total};
    }
    Options options{{pick({12, 24, 36, 64, 256}) * kGiB}};
    if (eventful && one_in(4)) options.vram_budget = 15 * kGiB;
    options.eviction_min_idle = pick({0, 0, 30}) * 1s;
    options.idle_release = pick({0, 20, 600}) * 1s;
    options.witnesses_before_key = one_in(8);
    scheduler_.emplace(options, std::move(lanes), [this] { return now_; }, remedy_for);

    for (KeyId id = 0; id < 4; ++id) {
      const auto key = std::make_shared<FakeKey>(id, id == 1 ? 4 * kGiB : 70 * kMiB, id <= 1 ? 1 : 3);
      key->arena = id == kUrgentKey ? 200 * kMiB : pick({2, 5, 9}) * kGiB;
      key->pieces = id == kUrgentKey ? 0 : pick({1, 8, 15});
      key->most_batch = pick({1, 2, 16});
      key->has_derived = one_in(3), key->derived_is_bad = eventful && one_in(3);
      keys_.push_back(key);
    }
    for (const Track track : kTracks) {
      actors_.push_back({[this, track] { return prepare(track); }});
      actors_.push_back({[this, track] { return conclude(track); }});
    }
    for (Lane& lane : scheduler_->lanes()) {
      for (const auto work : {&World::tend_keys, &World::launch, &World::collect}) {
        actors_.push_back({[this, work, &lane] { return (this->*work)(lane); }});
      }
    }
  }

  History run(size_t events) {
    try {
      while (!eventful_ && jobs_.size() < events) submit(2, {}, 1);
      for (size_t left = eventful_ ? events : 0, turns = 0;; ++turns) {
        require(turns < 4000 * events, "the engine goes round in circles");
        if ((left == 0 || !one_in(24)) && let_one_act()) continue;
        if (left != 0) {
          --left, surprise();
        } else if (!sleep()) {
          break;
        }
      }
      require(std::ranges::all_of(jobs_, [](const auto& job) { return job.second.ended; }), "a job never ends");
      require(scheduler_->status().memory.witnesses == 0, "a witness outlives its job");
    } catch (const Violation& violation) {
      history_.violation = violation.what;
    }
    history_.visits = scheduler_->jobs().visits() - own_visits_;
    return history_;
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }
  bool one_in(uint64_t cases) { return below(cases) == 0; }
  uint64_t pick(std::initializer_list<uint64_t> choices) { return choices.begin()[below(choices.size())]; }

  // The world's own looks are not the policy's work.
  std::vector<Job*> front() {
    const std::vector<Job*>& jobs = scheduler_->jobs().front();
    own_visits_ += jobs.size();
    return jobs;
  }

  void announce() {
    ++announcements_;
    now_ += 50ms;
    const uint64_t before = scheduler_->jobs().visits();
    if (const char* broken = scheduler_->broken_invariant()) throw Violation{broken};
    uint64_t ram = host_bytes_;
    for (const Job* job : scheduler_->jobs().front()) {
      if (!job->options.urgent && job->description.key) ram += job->witnesses_held() * job->witness_bytes_each();
    }
    own_visits_ += scheduler_->jobs().visits() - before;
    const Options& options = scheduler_->options();
    require(ram <= options.memory_budget, "the memory budget is exceeded");
    for (const FakeCard& card : cards_) {
      require(card.used + groth16::kContextBytes <= std::min(card.total, options.vram_budget.value_or(card.total)),
              "a card's VRAM is exceeded");
    }
  }

  bool let_one_act() {
    const size_t first = below(actors_.size());
    for (size_t i = 0; i < actors_.size(); ++i) {
      Actor& actor = actors_[(first + i) % actors_.size()];
      if (actor.finish) {
        std::exchange(actor.finish, nullptr)();
        return scheduler_->take_chores(), announce(), true;
      }
      if (actor.asleep_since == announcements_ && (!actor.retry_at || *actor.retry_at > now_)) continue;
      actor.finish = actor.begin();
      const Scheduler::Chores chores = scheduler_->take_chores();
      actor.retry_at = chores.retry_at;
      actor.asleep_since = announcements_;
      if (actor.finish || chores.wake_others) return announce(), true;
    }
    return false;
  }

  // Until the first time that a thread waits for. False if there is none.
  bool sleep() {
    std::optional<Clock::time_point> first;
    for (const Actor& actor : actors_) {
      if (actor.retry_at) first = std::min(*actor.retry_at, first.value_or(*actor.retry_at));
    }
    now_ = first.value_or(now_);
    return first.has_value();
  }

  void submit(KeyId key, const JobOptions& options, uint32_t partitions) {
    FakeJob job{{keys_[key], partitions, 3}, eventful_ && one_in(20)};
    if (key == 1) job.description.window = 1, job.description.first_early_range = kVariables / 10;
    job.description.has_rows = key == 3 && one_in(2);
    jobs_[scheduler_->submit(nullptr, options, {})] = std::move(job);
    announce();
  }

  void surprise() {
    const KeyId key = below(keys_.size());
    const uint64_t choice = below(16);
    if (choice == 0 && !jobs_.empty()) {
      const JobId job = std::next(jobs_.begin(), ptrdiff_t(below(jobs_.size())))->first;
      jobs_[job].cancelled = true;
      scheduler_->cancel(job);
    } else if (choice == 1) {
      scheduler_->evict(key, one_in(2));
    } else if (choice == 2) {
      now_ += 25s;
    } else if (choice == 3) {
      submit(key, {Priority::low, key == kUrgentKey, one_in(2) ? Displace::nothing : Displace::idle_keys, false, true},
             0);
    } else if (choice < 7) {
      FakeCard& card = cards_[below(cards_.size())];
      if (card.health == Health::doomed) card.health = one_in(2) ? Health::lost : Health::broken;
    } else if (key <= 1) {
      submit(key, {key == kUrgentKey ? Priority::critical : Priority::high, key == kUrgentKey}, 1);
    } else {
      submit(key, {Priority(pick({0, 1, 1, 1, 2}))}, uint32_t(pick({1, 3, 3, 5})));
    }
    scheduler_->take_chores();
    announce();
  }

  Result device_error(const Lane& lane, Stage stage) {
    const Health health = cards_[lane.ordinal].health;
    if (health != Health::lost && (health != Health::flaky || !one_in(8))) return {};
    ++history_.faults;
    return Failure{Fault::device, "device error", stage};
  }

  Actor::Finish prepare(Track track) {
    const std::optional<Scheduler::Preparation> task = scheduler_->begin_preparation(track);
    if (!task) return {};
    return [this, track, task = *task] {
      const FakeJob& job = jobs_.at(task.job->id);
      if (!task.partition) return scheduler_->end_description(task, job.description, {});
      for (uint32_t end = 64; job.description.first_early_range && (end += 64 * below(40)) < kVariables;) {
        if (Scheduler::witness_grew(task, {64, end})) announce();
        meanwhile(track);
      }
      const bool is_bad = job.bad_input && *task.partition + 1 == job.description.partitions;
      scheduler_->end_witness(task, is_bad ? Result({Fault::input}) : std::nullopt);
    };
  }

  // Lets other threads act while this track's first is busy.
  void meanwhile(Track track) {
    Actor& busy = actors_[2 * size_t(track)];
    const auto begin = std::exchange(busy.begin, [] { return Actor::Finish(); });
    for (int turn = 0; turn < 4; ++turn) let_one_act();
    busy.begin = begin;
    busy.asleep_since.reset();
  }

  Actor::Finish conclude(Track track) {
    if (const std::optional<Job> ended = scheduler_->take_ended(track)) return judge(*ended), [] {};
    std::optional<Scheduler::Check> check = scheduler_->begin_check(track);
    if (!check) return {};
    return [this, check = *check]() mutable {
      FakeJob& job = jobs_.at(check.job->id);
      for (Scheduler::Check::Item& item : check.items) {
        const Computed& computed = job.attempts[{item.partition, check.job->partitions[item.partition].restarts()}];
        require(computed.quotients == 1 && computed.variables == kVariables, "a step is missing, or was made twice");
        item.accepted = !computed.wrong;
        require(!item.accepted || job.accepted.insert(item.partition).second, "a partition is proved twice");
      }
      scheduler_->end_check(check, {});
    };
  }

  void judge(const Job& ended) {
    if (!jobs_.contains(ended.id)) return;  // the scheduler's own preload
    FakeJob& job = jobs_.at(ended.id);
    require(!std::exchange(job.ended, true), "a job ends twice");
    ++(ended.failure ? history_.failed : history_.proved);
    if (!ended.failure) return require(job.accepted.size() == job.description.partitions, "a partition has no proof");
    if (job.cancelled || job.bad_input || ended.options.preload) return;

    const auto& key = static_cast<const FakeKey&>(*job.description.key);
    const machine::Place place = [&](uint32_t batch, groth16::Budget budget) { return key.place(batch, budget); };
    for (const FakeCard& card : cards_) {
      if (card.health != Health::sound && card.health != Health::doomed) continue;
      try {
        machine::plan_key(scheduler_->options(), machine::idle_sites(std::array{card.total}), 0, key.demand, place);
      } catch (const Error&) {
        continue;
      }
      throw Violation{"a job fails that a healthy card could prove: " + ended.failure->message};
    }
  }

  Actor::Finish tend_keys(Lane& lane) {
    std::optional<Scheduler::KeyTask> begun = scheduler_->begin_key_task(lane);
    if (!begun) return {};
    const auto task = std::make_shared<Scheduler::KeyTask>(std::move(*begun));
    if (auto* wanted = std::get_if<Survey>(task.get())) {
      return [this, &lane, task, result = survey(*wanted, lane)] {
        scheduler_->end_survey(lane, std::move(std::get<Survey>(*task)), now_, result);
      };
    }
    if (auto* load = std::get_if<Scheduler::Load>(task.get())) {
      allocate(*load, lane);
      return [this, &lane, task, load] {
        Result result = device_error(lane, Stage::key);
        if (!result && !scheduler_->load_may_go_on(*load, 0.5) && !one_in(4)) result = {Fault::cancelled};
        if (result) load->placed = {};
        scheduler_->end_load(lane, std::move(*load), now_, result);
      };
    }
    return [this, task] {
      auto& release = std::get<KeyCache::Release>(*task);
      history_.parked += release.whole ? 0 : 1;
      release.placed = {};
      scheduler_->end_release(release);
    };
  }

  Result survey(Survey& survey, const Lane& lane) {
    const auto& key = static_cast<const FakeKey&>(*survey.origin);
    const bool derived = key.has_derived && !survey.distrusted.contains(key.demand.name + "+");
    survey.identity = key.demand.name + (derived ? "+" : "");
    survey.demand.form = derived ? groth16::Form::derived : groth16::Form::official;
    survey.opened.verifying_key = verifying_key_;
    const FakeCard& card = cards_[lane.ordinal];
    try {
      survey.plan(scheduler_->options(), card.total - groth16::kContextBytes - card.used,
                  [&](uint32_t batch, groth16::Budget budget) { return key.place(batch, budget); });
    } catch (const Error& error) {
      return Failure{error.fault(), error.what(), Stage::key};
    }
    return device_error(lane, Stage::key);
  }

  // Pinned pieces are shared by name, as the CUDA backend's are.
  void allocate(Scheduler::Load& load, const Lane& lane) {
    const Plan& plan = load.copy->plan;
    auto on_card = std::make_unique<Allocation>(cards_[lane.ordinal].used, plan.device_bytes);
    on_card->more = std::make_unique<Allocation>(host_bytes_, plan.host_bytes - plan.key_bytes().pinned);
    const auto pieces = std::make_shared<std::vector<std::shared_ptr<Allocation>>>();
    for (const List list : groth16::kLists) {
      const uint64_t first = plan[list].resident * point_bytes(list) / kPiece;
      for (uint64_t i = 0; i < plan[list].pinned * point_bytes(list) / kPiece; ++i) {
        std::weak_ptr<Allocation>& known = pieces_[{load.copy->identity, list, first + i}];
        pieces->push_back(known.expired() ? std::make_shared<Allocation>(host_bytes_, kPiece) : known.lock());
        known = pieces->back();
      }
    }
    load.placed = {std::move(on_card), pieces};
  }

  bool could_run(const Job& job, const Lane& lane) const {
    const auto has_step = [&](const Partition& p) { return p.is_whole() && p.has_steps_for(lane); };
    return job.track != Track::background && job.vetted && job.uses(lane) &&
           scheduler_->keys().ready(job.key(), lane) != nullptr && std::ranges::any_of(job.partitions, has_step);
  }

  Actor::Finish launch(Lane& lane) {
    const Health health = cards_[lane.ordinal].health;
    if (Scheduler::needs_examination(lane)) {
      const bool fails = health == Health::lost || health == Health::broken;
      history_.retired += fails ? 1 : 0;
      return
          [this, &lane, fails] { scheduler_->end_examination(lane, fails ? Result({Fault::device}) : std::nullopt); };
    }
    Step* step = scheduler_->begin_step(lane);
    if (step == nullptr) return {};
    require(step->key->lane == &lane && step->key->placed.on_card, "a step has no key");
    for (const Job* job : front()) {
      if (jobs_.contains(job->id) && !could_run(*job, lane)) jobs_.at(job->id).steps_waited_for.erase(lane.index);
    }
    for (const Step::Share& share : step->shares) compute(*step, share, health);
    return [this, &lane, step] { scheduler_->end_launch(lane, *step, device_error(lane, step->stage)); };
  }

  void compute(const Step& step, const Step::Share& share, Health health) {
    const Partition& partition = share.partition();
    const bool is_quotient = step.stage == Stage::quotient;
    const bool is_final = partition.final.begin <= step.range.begin && step.range.end <= partition.final.end;
    require(partition.is_whole() || (is_quotient ? share.job->description.has_rows : is_final),
            "a step reads a witness that is not there");
    history_.early_steps += partition.is_whole() ? 0 : 1;

    Computed& computed = jobs_.at(share.job->id).attempts[{share.index, share.restarts}];
    require(computed.identity.empty() || computed.identity == step.key->identity, "a partition meets two keys");
    computed.identity = step.key->identity;
    computed.quotients += is_quotient ? 1 : 0;
    computed.variables += is_quotient ? 0 : std::min(step.range.end, kVariables) - step.range.begin;
    const bool has_bad_key = step.key->is_derived() && keys_[step.key->id()]->derived_is_bad;
    if (has_bad_key || health == Health::broken || (health == Health::flaky && one_in(8))) computed.wrong = true;
  }

  Actor::Finish collect(Lane& lane) {
    const Step* step = Scheduler::step_to_collect(lane);
    if (step == nullptr) return {};
    return [this, &lane, step] {
      for (const Job* job : front()) {
        if (step->shares.front().job->track != Track::background || !could_run(*job, lane)) continue;
        require(++jobs_.at(job->id).steps_waited_for[lane.index] <= 2, "a deadline waits for a third step");
      }
      const Result result = step->failed ? std::nullopt : device_error(lane, step->stage);
      scheduler_->end_step(lane, {std::vector<groth16::Points>(step->shares.size()), 0.1}, result);
    };
  }

  std::mt19937_64 random_;
  bool eventful_;
  Clock::time_point now_;
  History history_;
  uint64_t announcements_ = 0, own_visits_ = 0;

  std::vector<FakeCard> cards_;
  uint64_t host_bytes_ = 0;
  std::map<std::tuple<std::string, List, uint64_t>, std::weak_ptr<Allocation>> pieces_;
  std::shared_ptr<const groth16::VerifyingKey> verifying_key_ = std::make_shared<groth16::VerifyingKey>();
  std::vector<std::shared_ptr<FakeKey>> keys_;
  std::map<JobId, FakeJob> jobs_;

  std::optional<Scheduler> scheduler_;
  std::vector<Actor> actors_;
};

}  // namespace

History simulate(uint64_t seed, const std::function<Remedy(const Incident&)>& remedy_for) {
  return World(seed, true, remedy_for).run(4 + seed % 13);
}

History simulate_queue(size_t jobs) { return World(1, false, decide).run(jobs); }

}  // namespace filprove::engine
