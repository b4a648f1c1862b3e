// Who gives up memory for whom. A job never takes any from a job before it, and may take all from those after it. So
// the foremost job always gets what it needs, and nothing deadlocks.
#pragma once

#include "engine/job_queue.hpp"
#include "engine/key_cache.hpp"
#include "engine/options.hpp"

namespace filprove::engine {

struct Need {
  uint64_t witness_bytes = 0;
  const KeyCopy* key = nullptr;  // one that is not in the cache yet
  uint64_t lane_vram = 0;        // what all keys on its lane may take
};

enum class Room {
  free,    // the job may take it now
  coming,  // once others have gone
  none,    // those whom it may displace hold too little
};

struct Clearance {
  Room room = Room::none;
  std::vector<std::pair<const KeyCopy*, Life>> keys;  // and what becomes of each: parked or leaving
  std::vector<Job*> jobs;                             // that give up their witnesses
  std::optional<Clock::time_point> retry_at;          // when a key will have been idle long enough
};

struct Holdings {
  JobQueue& jobs;
  const KeyCache& keys;
  const WitnessPool& witnesses;
};

// Displaces as little as will do, in this order: keys that no job needs, the longest idle first; the witnesses of later
// jobs, the last first; keys that only later jobs need; what the job's own key holds. A preload displaces at most the
// first kind. It changes nothing itself.
Clearance find_room(const Options& options, Holdings holdings, const Job& job, const Need& need, Clock::time_point now);

}  // namespace filprove::engine
