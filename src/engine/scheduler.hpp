// The policy: what each of the engine's threads does next, and what comes of it. It has no threads and does nothing
// slow, so a simulation can drive it too.
//
// Work is handed out by a begin_ call, done by the caller, and reported by the matching end_ call. Only one piece of a
// kind is out at a time for each track or lane. The calls themselves must not overlap.
#pragma once

#include <variant>

#include "base/stopwatch.hpp"
#include "engine/recovery.hpp"
#include "engine/room.hpp"

namespace filprove::engine {

class Scheduler {
 public:
  using Result = std::optional<Failure>;  // empty for success

  // The shared lanes come first.
  Scheduler(Options options, std::vector<Lane> lanes, std::function<Clock::time_point()> clock = Clock::now,
            std::function<Remedy(const Incident&)> remedy_for = decide);

  const Options& options() const { return options_; }
  std::vector<Lane>& lanes() { return lanes_; }
  const KeyCache& keys() const { return keys_; }
  JobQueue& jobs() { return jobs_; }

  // As Engine's. evict() only tells the copies to go.
  JobId submit(std::shared_ptr<Work> work, const JobOptions& options, Completion done);
  std::optional<bool> cancel(JobId job);
  Eviction evict(KeyId key, bool even_if_needed);
  void give_up(int card, const std::string& cause);
  void close();  // Cancels every job, now and from now on.
  Status status();
  bool stands_by(const Lane& lane) const { return lane.urgent && !lane.retired && &lane != urgent_lane_; }

  // What the calls since the last of these have left to do.
  struct Chores {
    std::vector<std::function<void()>> slow;    // to run with no lock held: logging, freeing, telling the owner
    bool wake_others = false;                   // a begin_ call gave no work, and still changed something
    std::optional<Clock::time_point> retry_at;  // a begin_ call gave no work, and may then
  };
  Chores take_chores() { return std::exchange(chores_, {}); }

  // The first invariant that does not hold, or null.
  const char* broken_invariant();

  // A track's first thread: describing a job, or making one witness.
  struct Preparation {
    Job* job;
    std::optional<uint32_t> partition;
    Clock::time_point start;
  };
  std::optional<Preparation> begin_preparation(Track track);
  void end_description(const Preparation& task, Description description, const Result& result);
  static bool witness_grew(const Preparation& task, groth16::VariableRange final);  // whether a step could take it
  void end_witness(const Preparation& task, const Result& result);

  // So that a job that would not fit even alone on the largest card need not wait for its turn to fail: the survey that
  // would tell. Empty if the key is known to fit.
  std::optional<std::pair<const Lane*, Survey>> prospect(const Job& job, const Description& description);

  // A track's second thread: checking a job's computed partitions, or calling its completion.
  struct Check {
    struct Item {
      uint32_t partition;
      bool accepted = false;
      Clock::time_point start, end;
    };
    Job* job;
    std::vector<Item> items;
  };
  std::optional<Check> begin_check(Track track);
  void end_check(const Check& check, const Result& result);
  std::optional<Job> take_ended(Track track);

  // A lane's loader. Since one thread loads and frees, it knows how much of the card is the lane's own.
  struct Load {
    const KeyCopy* copy;
    JobId job;
    OpenKey opened;
    Placed placed;
  };
  using KeyTask = std::variant<Survey, Load, KeyCache::Release>;
  std::optional<KeyTask> begin_key_task(Lane& lane);
  void end_survey(Lane& lane, Survey survey, Clock::time_point start, const Result& result);
  bool load_may_go_on(const Load& load, double share);
  void end_load(Lane& lane, Load load, Clock::time_point start, const Result& result);
  void end_release(const KeyCache::Release& release) { keys_.end_release(release); }

  // A lane's launcher, which also examines it, and its collector.
  Step* begin_step(Lane& lane);
  void end_launch(Lane& lane, Step& step, const Result& result);
  static bool needs_examination(const Lane& lane) { return lane.suspect && !lane.retired && lane.steps.empty(); }
  void end_examination(Lane& lane, const Result& result, bool is_lost = false);
  static Step* step_to_collect(Lane& lane);
  void end_step(Lane& lane, const groth16::Timed<std::vector<groth16::Points>>& points, const Result& result);

 private:
  // Where a fault was met.
  struct Scene {
    Lane& lane;
    const std::string& identity;  // of the key's source
    bool derived;
    Partition* partition = nullptr;  // null for a survey or a load
    bool may_replan = false;
  };

  // scheduler.cpp
  void fail(Job& job, const Failure& cause);
  void tidy(Job& job);
  bool is_settled(const Job& job) const;
  void admit(Job& job, size_t ready_ahead);
  Room make_room(const Job& job, const Need& need);
  void fail_unless_it_waits(Job& job, const std::string& card);
  void shed_spares(bool all = false);
  WitnessPool& pool_of(const Job& job) { return job.options.urgent ? urgent_witnesses_ : witnesses_; }
  void wake_others_if(bool changed) { chores_.wake_others = chores_.wake_others || changed; }
  void retry_by(Clock::time_point time) { chores_.retry_at = std::min(time, chores_.retry_at.value_or(time)); }

  // scheduler_keys.cpp
  Survey survey_for(const Job& job, const Description& description, const Lane& lane) const;
  machine::Site site_of(const Lane& lane) const;
  bool wants_copy_on(const Job& job, const Lane& lane);
  Job* next_without_key(const Lane& lane);
  std::optional<Load> try_load(Job& job, Lane& lane);
  void outgrow_hasty_copies(const Lane& lane);
  void release_if_idle(const Lane& lane);
  void recover_key(JobId id, const Scene& scene, const Failure& failure);
  void record_key_time(KeyId key, const Lane& lane, Clock::time_point start);

  // scheduler_steps.cpp
  std::optional<Step> next_step(const Lane& lane);
  void fill_batch(Step& step, const Lane& lane);
  void restart_and_wake(Partition& partition);
  void fail_step(Lane& lane, Step& step, const Failure& failure);

  // scheduler_faults.cpp
  void recover(Job& job, const Scene& scene, const Failure& failure);
  void keep_to_plain_methods(const Lane& lane, const std::string& why, JobId job);
  void clear_fast_methods(Job& job, const std::string& identity);
  bool could_use(const Job& job, const Lane& lane) const;
  void choose_lanes(Job& job);
  void retire(Lane& lane, const std::string& cause);
  void choose_urgent_lane();

  const Options options_;
  const std::function<Clock::time_point()> now_;
  const std::function<Remedy(const Incident&)> remedy_for_;

  std::vector<Lane> lanes_;
  size_t shared_lanes_;
  const Lane* urgent_lane_ = nullptr;    // the one that serves
  std::map<int, Stopwatch> cards_busy_;  // by ordinal: the time in which any of its lanes has a step

  JobQueue jobs_;
  KeyCache keys_;
  WitnessPool witnesses_, urgent_witnesses_;
  JobId last_id_ = 0;
  bool closed_ = false;
  Chores chores_;
};

}  // namespace filprove::engine
