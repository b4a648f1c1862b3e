// Fetches the vanilla proofs of a PoSt from a miner's storage hosts. For a WindowPoSt, storage/sector_policy.hpp says
// what to read and which sectors are bad.
#pragma once

#include <condition_variable>

#include "server/lotus/api_info.hpp"
#include "server/lotus/deadlines.hpp"
#include "server/lotus/settings.hpp"
#include "server/lotus/storage_client.hpp"

namespace filprove::server::lotus {

struct Vanillas {
  std::vector<Bytes> proofs;            // one a sector, unless some are bad
  std::map<uint64_t, std::string> bad;  // all that a WindowPoSt must skip, and why
};

// For one miner. Any thread may call any method.
class SectorReader {
 public:
  explicit SectorReader(const Settings& settings) : settings_(settings), free_turns_(settings.parallel_reads) {}

  // A WindowPoSt's partitions share `parallel_reads`, and ask a sector's hosts one by one. A WinningPoSt waits for
  // nobody, and asks them all at once. Storage that cannot be read is a Fault::system, and a call that makes no sense a
  // Fault::input.
  Vanillas read(const ApiInfo& miner, const PostCall& call, filecoin::CircuitId circuit, PathCheck paths,
                const std::stop_token& stop);

  // Of a WindowPoSt that has failed, in its reads or in its proof.
  void note_error(const PostCall& call, Clock::time_point began);

  const Deadlines& deadlines() const { return deadlines_; }

 private:
  class WindowReading;
  class Turn;

  const Settings& settings_;
  Deadlines deadlines_;

  std::mutex mutex_;
  std::condition_variable_any turn_ended_;
  size_t free_turns_;
};

}  // namespace filprove::server::lotus
