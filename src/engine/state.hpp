// All that the engine's threads share, under one mutex. Nothing slow happens while it is held: no arithmetic, no call
// to a backend or a file, and no large allocation.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <set>

#include "engine/busy_time.hpp"
#include "engine/key_store.hpp"

namespace filprove::engine {

using Lock = std::unique_lock<std::mutex>;

struct State {
  State(Options engine_options, Hardware engine_hardware);

  const Options options;
  const Hardware hardware;

  std::mutex mutex;
  std::list<Lane> lanes;  // the urgent one last
  std::list<Job> jobs;    // by priority, then by arrival
  KeyStore keys;
  std::set<std::string> distrusted;  // the identities of derived keys that have failed
  MemoryBudget budget;
  MemoryBudget urgent_budget;          // has no limit
  std::map<int, BusyTime> cards_busy;  // by ordinal
  size_t completions_running = 0;

  // A thread that finds no work sleeps until the next announcement, or until `retry_at` if its search has set that.
  std::condition_variable changed;
  uint64_t announcements = 0;
  std::optional<Clock::time_point> retry_at;
  void announce();

  MemoryBudget& budget_of(Track track) { return track == Track::urgent ? urgent_budget : budget; }
  MemoryBudget& budget_of(const Lane& lane) { return lane.urgent ? urgent_budget : budget; }
  ThreadPool& pool_of(Track track) const { return track == Track::urgent ? *hardware.urgent_pool : *hardware.pool; }
  size_t shared_lanes() const { return hardware.lanes.size(); }

  // The foremost job that needs a key on a lane, or null.
  Job* claimant(filecoin::CircuitId circuit, const Lane& lane);

  // Announces what has changed so far, and runs `work`, which must not throw, with the lock released.
  void unlocked(Lock& lock, const std::function<void()>& work);

  // The same for work that may throw. The failure names the stage, and the lane if there is one.
  [[nodiscard]] std::optional<Failure> attempt(Lock& lock, Stage stage, const Lane* lane,
                                               const std::function<void()>& work);
};

}  // namespace filprove::engine
