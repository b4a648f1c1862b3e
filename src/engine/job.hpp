// A piece of work on its way through the engine.
#pragma once

#include <bitset>
#include <map>
#include <set>
#include <vector>

#include "engine/partition.hpp"
#include "engine/status.hpp"

namespace filprove::engine {

using LaneSet = std::bitset<2 * machine::kMostLanes>;  // by Lane::index

// Which of the job queue's lists it is in.
enum class JobState {
  undescribed,
  backlog,  // described, and it has never held memory
  begun,
  ended,  // it waits for its completion
};

struct Job {
  JobId id = 0;
  JobOptions options;
  Track track{};
  std::shared_ptr<Work> work;
  Completion done;

  JobState state = JobState::undescribed;  // JobQueue sets it
  Description description;                 // its key is null until the work has described itself
  std::vector<Partition> partitions;
  bool running = false;           // work on its witnesses has begun
  bool input_is_checked = false;  // its first window of witnesses has been made
  unsigned holders = 0;           // threads and steps that refer to it with no lock held; it stays while there is one

  LaneSet lanes;                    // those that it uses at present
  LaneSet unfit;                    // those that had no room for its key
  std::map<int, unsigned> strikes;  // how often each card has failed it, by ordinal

  // The cards on which the plain methods gave it a wrong proof, each with the identity of the key's source.
  std::set<std::pair<int, std::string>> failed_plain;

  std::optional<Failure> failure;
  Timings timings;

  std::pair<Priority, bool> rank() const { return {options.priority, !options.transient}; }
  bool precedes(const Job& other) const { return rank() != other.rank() ? rank() > other.rank() : id < other.id; }
  bool is_listed() const { return !options.preload && !options.transient; }

  bool has_key(KeyId key) const { return description.key && description.key->id == key; }
  KeyId key() const { return description.key->id; }
  unsigned strikes_against(const Lane& lane) const;
  Stage last_stage() const { return timings.spans.empty() ? Stage::decode : timings.spans.back().stage; }

  bool uses(const Lane& lane) const;
  bool needs_key_on(const Lane& lane) const;
  bool needs(KeyId key, const Lane* lane) const;  // with no lane: whether it needs the key's host copy
  size_t count(Phase phase) const;

  uint64_t witness_bytes_each() const { return description.key->demand.witness_bytes; }
  size_t witnesses_wanted() const;  // to fill its window
  size_t witnesses_held() const;
  size_t witnesses_given_up() const;  // of those: they return once no call uses them

  JobStatus status(Clock::time_point now) const;
};

}  // namespace filprove::engine
