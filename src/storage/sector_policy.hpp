// Is a sector bad, or only the storage that it is on? decide() is a pure function of the replies so far and the time.
// It also says what to read next, so a caller brings only the reads and the threads.
//
// A skipped sector becomes faulty, and the provider pays for it. So:
//
//   1. A sector is skipped on evidence about that sector, for each of its copies.
//   2. Any other trouble is retried briefly, and is then an error. The caller is asked again later.
//   3. If errors go on, the prover withdraws for a few minutes, so that another may try.
//   4. As the last resort, whatever cannot be read is skipped, to save the other sectors.
//
//   A copy that                                               is     because
//   gives a wrong proof twice                                 bad    the replica or its tree is damaged
//   fails 16 times, or for 5 read timeouts, and each          bad    a source that fails reads at random would
//     failure is followed by a good read from its source             do so with a chance of 4⁻¹⁶ at most
//   has failed 64 times, or for 6 read timeouts, otherwise    lost   its source is unsteady
//   is on a source that has served nothing for 10 s           lost   the host, the disk or our way to it is down
//
// A sector is bad if all its copies are, and so also if the miner's index has none. One with a lost copy and no good
// one gives an error, or is skipped at the last resort. A skip is final only once the caller has asked the index again,
// and has found no further copy: a sector may have moved, and a miner that does not answer shows that our own network
// has gone.
//
// In folders, an I/O error or a timeout is never evidence: the file may be on one dead disk of a cluster. There each
// store is a call of its own, so a sector that another store has served counts as something that reads.
//
// All this is for a WindowPoSt. A WinningPoSt has one sector and seconds to spare, so it skips nothing and does not ask
// decide(). It has kWinningTries, and then fails. Under Lotus, a try asks the index, reads all copies at once and takes
// the first good proof. From a folder there is one copy, so a try that timed out is the last.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "base/clock.hpp"

namespace filprove::storage::sector_policy {

using Time = Clock::time_point;
using Duration = Clock::duration;

inline constexpr int kWinningTries = 2;

struct Rules {
  Duration read_timeout = std::chrono::seconds(60);  // of a first read. After a timeout it doubles, and once more
  Duration pause = std::chrono::seconds(1);          // before a read is repeated
  Duration slow_failure = std::chrono::seconds(2);   // A read that fails after this long holds up the others.
  Duration retry_for = std::chrono::seconds(10);

  Duration withdraw_after = std::chrono::minutes(3), withdraw_for = std::chrono::minutes(5);

  Duration last_resort = std::chrono::minutes(15);       // after the deadline's first call
  Duration last_retry_for = std::chrono::seconds(45);    // Even then a source has time to restart.
  Duration if_nothing_reads = std::chrono::minutes(25);  // Skipping may then save nothing, so it waits for this.

  bool timeouts_are_evidence = true;  // If not, a copy that hangs is at worst lost, and never bad.
};

// One disk, as one host serves it. Another disk's good reads say nothing of it, since a mount may fail alone.
struct Source {
  bool has_served = false;
  Time good_read_began, good_read_ended;  // the latest of each
  std::optional<Time> failing_since;      // if it has failed since its last good read
  Time last_failure, last_failed_control;
  Duration longest_timeout{};      // while it served nothing
  unsigned failed_last_tries = 0;  // since its last good read
  unsigned lapses = 0;             // its failures that were shown not to be a sector's
  std::set<uint64_t> failed;       // These sectors are read last, and from another source if they have one.
};

// What all calls for one deadline have learnt.
struct Deadline {
  Time first_call;
  std::vector<Source> sources;  // The caller adds them.
  Time last_stall;              // a slow failure, during which its source served nothing

  std::optional<Time> first_error, last_error, withdrawn_until;
  Duration longest_gap{};  // from an error to the next call

  bool is_withdrawn(Time now) const { return withdrawn_until && now < *withdrawn_until; }

  // If so, the rest of a step that began then is left out, and decide() is asked again.
  bool has_stalled_since(Time time) const { return last_stall > time; }
};

struct Copy {
  size_t source = 0;  // in Deadline::sources

  unsigned failures = 0, wrong_proofs = 0;
  Duration waited{};  // for the reads that failed
  Time last_failure;

  // The latest failures in a row with a good read from the source between each two, and no lapse.
  unsigned strikes = 0, lapses_of_source = 0;
  Duration waited_in_strikes{};
};

struct Sector {
  uint64_t number = 0;
  std::vector<Copy> copies;
  bool is_read = false;
};

// One try at some of a deadline's sectors. Several may be under way.
struct Call {
  Time began;
  std::vector<Sector> sectors;
};

// A control read shows whether the copy's source serves others. It reads any sector that the source has served, at new
// random leaves, so that no cache can answer.
struct Read {
  size_t sector = 0, copy = 0;  // in Call::sectors, and in that sector's copies
  bool is_control = false;
  bool is_last_try = false;  // A short one at the last resort, in case a source was given up for a stuck sector.
  Duration timeout{};
};

enum class Outcome {
  good,
  wrong,        // a whole vanilla proof of that sector, which does not lead to its comm_r
  failed,       // in a way that a bad sector can cause: a host's error, or a reply that is no vanilla proof
  timed_out,    // once it was asked
  unreachable,  // in a way that no bad sector causes: a connection or a token is refused, a mount is missing
};

struct Reply {
  Outcome outcome{};
  Time began, ended;
};

struct Step {
  enum class Action { read, prove, skip, fail };
  Action action{};

  Duration pause{};         // before the reads
  std::vector<Read> reads;  // They begin in this order, and all end before the next step.

  // In Call::sectors. A skip is of both lists, and a failure is for the second.
  std::vector<size_t> bad, unreadable;
};

Step decide(const Rules& rules, const Deadline& deadline, const Call& call, Time now);

void note_reply(const Rules& rules, Deadline& deadline, Call& call, const Read& read, const Reply& reply);

// Of a call that has ended in an error, for any cause.
void note_error(const Rules& rules, Deadline& deadline, Time call_began, Time now);

}  // namespace filprove::storage::sector_policy
