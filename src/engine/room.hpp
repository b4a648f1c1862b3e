// Who gives up memory for whom.
#pragma once

#include "engine/state.hpp"

namespace filprove::engine {

struct Need {
  uint64_t host_bytes = 0;

  // For a key: its lane, its VRAM, and the VRAM that all of that lane's keys may take.
  const Lane* lane = nullptr;
  uint64_t device_bytes = 0;
  uint64_t device_capacity = 0;
};

enum class Room {
  free,    // the job may take it now
  coming,  // others have been told to go
  none,    // those whom it may displace hold too little, so it has displaced nobody
};

// Displaces as little as will do, in this order: keys that no job needs, the longest idle first; the witnesses of later
// jobs, the last first; keys that only later jobs need; its own key, if that was planned for a smaller job. A preload
// displaces at most the first kind.
Room make_room(State& state, const Job& job, const Need& need);

}  // namespace filprove::engine
