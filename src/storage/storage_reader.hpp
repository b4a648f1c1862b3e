// Reads sectors from their files until sector_policy.hpp has a verdict on each.
//
// Under Lotus, trouble with storage ends a call in an error, and the miner calls again. Nobody asks again here, so the
// reader itself begins a new try, until the last resort. Each store has tries of its own, and waits for no other.
#pragma once

#include <map>
#include <mutex>

#include "base/progress.hpp"
#include "storage/read_threads.hpp"

namespace filprove::storage {

// A file that hangs may be on one dead disk of a cluster, so that is no more evidence than an I/O error.
inline constexpr sector_policy::Rules kRulesForADeadline{.timeouts_are_evidence = false};

// For someone who waits at a terminal, the last resort has come from the start.
inline constexpr sector_policy::Rules kRulesForACommand{.pause = std::chrono::milliseconds(20),
                                                        .retry_for = std::chrono::seconds(2),
                                                        .last_resort = {},
                                                        .last_retry_for = std::chrono::seconds(2),
                                                        .if_nothing_reads = {},
                                                        .timeouts_are_evidence = false};

struct BadSector {
  size_t index = 0;         // in the list that was read
  bool is_damaged = false;  // Otherwise it could not be read, and may well be sound.
  std::filesystem::path file;
  std::string cause;
};

// Any may be empty. They are called from any thread, one at a time.
struct ReadEvents {
  std::function<void(size_t index, const filecoin::post::SectorProof& proof)> on_proof;
  std::function<void(const std::string& cause)> on_trouble;  // once for each store that fails to answer
  Progress progress;
};

// For one deadline, whose tasks share what they learn of the stores. Any thread may call read().
class StorageReader {
 public:
  StorageReader(ReadThreads& threads, const sector_policy::Rules& rules)
      : threads_(threads), rules_(rules), deadline_{.first_call = Clock::now()} {}

  Clock::time_point began() const { return deadline_.first_call; }

  // Each sector gives a proof or is in the result, which is in their order. `stop` is a Fault::cancelled.
  std::vector<BadSector> read(std::span<const Challenge> challenges, const ReadEvents& events,
                              const std::stop_token& stop);

 private:
  struct Results;
  class StoreReading;

  ReadThreads& threads_;
  const sector_policy::Rules rules_;

  std::mutex mutex_;
  sector_policy::Deadline deadline_;
  std::map<Store, size_t> sources_;     // their places in the deadline's
  std::map<size_t, Challenge> served_;  // by source: its last good sector, for control reads
};

// Ten leaves that nobody can foresee, at any sector size.
std::vector<uint64_t> random_leaves();

}  // namespace filprove::storage
