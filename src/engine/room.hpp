// Who gives up memory for whom. A job never takes any from a job before it, and may take all from those after it. So
// the foremost job always gets what it needs, and nothing deadlocks.
#pragma once

#include "engine/job_queue.hpp"
#include "engine/key_cache.hpp"
#include "engine/options.hpp"

namespace filprove::engine {

// Memory for witnesses, for a card copy or for a host copy.
struct Need {
  const Job* job = nullptr;  // null only for the host copy of a key that no job needs at present
  uint64_t ram_bytes = 0;

  const CardCopy* card_copy = nullptr;  // one that is not in the cache yet
  uint64_t lane_vram = 0;               // what all keys on its lane may take

  const HostCopy* host_copy = nullptr;
};

enum class Room {
  free,    // it may be taken now
  coming,  // once others have gone
  none,    // those that may be displaced hold too little
};

struct RoomFound {
  Room room = Room::none;

  // Those that must go, and the jobs that must give up their witnesses.
  std::vector<CardCopy*> card_copies;
  std::vector<HostCopy*> host_copies;
  std::vector<Job*> jobs;

  std::optional<Clock::time_point> retry_at;  // when a key will have been idle long enough
};

struct MemoryHolders {
  JobQueue& jobs;
  KeyCache& keys;
  const WitnessPool& witnesses;
  std::span<const Lane> lanes;
};

// Displaces as little as will do, and no more than the job may, in this order: keys that no job needs, the longest idle
// first; the witnesses of later jobs, the last first; keys that only later jobs need; what the job's own key holds. It
// changes nothing itself.
RoomFound find_room(const Options& options, MemoryHolders holders, const Need& need, Clock::time_point now);

}  // namespace filprove::engine
