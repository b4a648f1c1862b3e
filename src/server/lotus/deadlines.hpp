// What one miner's WindowPoSt calls have learnt of its storage, for storage/sector_policy.hpp. Calls with one
// randomness are for one deadline.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "server/lotus/messages.hpp"
#include "service/readiness.hpp"
#include "storage/sector_policy.hpp"

namespace filprove::server::lotus {

// Hold `mutex` for any use of it.
struct DeadlineRecord {
  struct Source {
    StoragePath place;
    Challenge served;                            // its last good sector, for control reads
    std::string trouble;                         // with its last read that failed
    std::optional<Clock::time_point> blamed_at;  // for an error or a last resort
  };

  size_t source_at(const StoragePath& place);  // It is added if it is new.

  std::mutex mutex;
  storage::sector_policy::Deadline deadline;
  std::vector<Source> sources;  // beside the deadline's
  std::map<StoragePath, size_t> indices;
};

// Any thread may call any method. It reads no clock.
class Deadlines {
 public:
  std::shared_ptr<DeadlineRecord> of(const PostCall& call, Clock::time_point now);

  bool is_withdrawn(Clock::time_point now) const;

  // A concern for each host that has been blamed in the last half hour, with a disk that has served nothing since.
  std::vector<service::Concern> concerns(Clock::time_point now) const;

 private:
  mutable std::mutex mutex_;
  std::map<Bytes, std::shared_ptr<DeadlineRecord>> records_;
};

}  // namespace filprove::server::lotus
