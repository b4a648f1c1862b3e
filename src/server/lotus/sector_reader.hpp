// Fetches the vanilla proofs of a PoSt from a miner's storage hosts, and tells bad sectors from our own trouble.
//
// The provider pays for each sector that is called bad. So each proof is checked against the call, a sector gets every
// copy and two tries, and it counts as bad only if the fault cannot be ours.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "base/clock.hpp"
#include "filecoin/circuit_id.hpp"
#include "server/lotus/api_info.hpp"
#include "server/lotus/messages.hpp"
#include "server/lotus/settings.hpp"

namespace filprove::server::lotus {

struct Vanillas {
  std::vector<Bytes> proofs;            // one a sector, unless some are bad
  std::map<uint64_t, std::string> bad;  // all of those, and why
};

// Hashing a full partition's Merkle paths costs about as much as its witness. Its host has done that, and the witness
// will again, so a quick reading leaves it out unless some sector is missing.
enum class Care { quick, thorough };

// Any thread may call read().
class SectorReader {
 public:
  SectorReader(ApiInfo miner, const Settings& settings)
      : miner_(std::move(miner)),
        readers_(settings.parallel_reads),
        timeout_(settings.read_timeout),
        doubt_(settings.doubt),
        free_turns_(readers_) {}

  // A WindowPoSt's partitions share `parallel_reads`, and ask a sector's hosts one by one. A WinningPoSt waits for
  // nobody, and asks them all at once. Our own trouble is a Fault::system, and a call that makes no sense a
  // Fault::input.
  Vanillas read(const PostCall& call, filecoin::CircuitId circuit, Care care, const std::stop_token& stop);

 private:
  class Reading;

  struct Absence {
    Clock::time_point since, last_seen;
  };

  bool gives_benefit_of_doubt(const std::string& host);  // to one that has not been reached just now
  void note_reached(const std::string& host);
  std::shared_ptr<void> wait_for_turn(const std::stop_token& stop);

  const ApiInfo miner_;
  const size_t readers_;
  const std::chrono::milliseconds timeout_, doubt_;

  std::mutex mutex_;
  std::condition_variable_any turn_ended_;
  size_t free_turns_;
  std::map<std::string, Absence> absences_;
};

}  // namespace filprove::server::lotus
