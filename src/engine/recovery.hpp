// What follows a fault on a lane. docs/engine.md has the same table.
#pragma once

#include "engine/outcome.hpp"

namespace filprove::engine {

inline constexpr unsigned kMostStrikes = 2;  // then a job gives a card up
inline constexpr unsigned kMostReplans = 2;  // Another process may take VRAM between the planning and the load.

constexpr bool is_of_a_file(Fault fault) { return fault == Fault::key || fault == Fault::system; }

struct Incident {
  Fault fault{};
  Stage stage{};                     // key, quotient or sums; or verify, for a wrong proof
  bool source_is_withdrawn = false;  // the key's origin has heard of this fault, and now has another source

  // They made the wrong proof, and the plain ones have not yet failed this job on this card, with this source.
  bool fast_methods = false;

  unsigned strikes = 0;     // that the job holds against this card, before this fault
  bool may_replan = false;  // it came from a load, of which fewer than kMostReplans in a row have run out of memory

  bool other_lane = false;  // one is in service, and may have room for the key
  bool other_card = false;  // such a lane is on another card, with fewer than kMostStrikes
};

struct Remedy {
  enum class Next {
    retry,               // on the cards with the fewest strikes
    retry_plain,         // the card keeps to the plain methods, unless they fail too
    retry_other_source,  // with the job's strikes forgiven
    leave_lane,          // the job keeps off this lane
    fail_job,
    fail_all,  // that need this key on this lane
  };
  Next next = Next::fail_job;
  bool strike = false;   // the job holds it against the card
  bool reload = false;   // the lane's copy of the key is freed, and the host copy
  bool examine = false;  // the lane must pass a test
};

Remedy decide(const Incident& incident);

}  // namespace filprove::engine
