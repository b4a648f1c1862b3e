// Valid requests at any sector size, without sealing. The trees are sparse: only the paths that get opened are
// hashed, and only the challenged nodes have true labels. The prover's work is the same as on a real sector, and the
// chain's verifier accepts the proof.
//
// A non-interactive PoRep's challenges follow from comm_r, so all its labels must be true before any is drawn: that is
// what it proves. Up to 8 MiB they are. A larger one is a mock-up (see Request), with the same work for the prover.
#pragma once

#include <cstdint>
#include <optional>

#include "base/thread_pool.hpp"
#include "filecoin/request.hpp"

namespace filprove::filecoin {

struct SyntheticOptions {
  uint64_t seed = 0;  // decides the sectors, their contents and the randomness; the pool's size does not
  uint64_t miner = 1000;
  std::optional<uint64_t> proof_type;  // if empty, the one that mainnet uses; for PoRep, any but 10 to 14

  unsigned fill_percent = 100;  // PoRep: how much of the sector, from its start, holds data. The rest is zeros

  // WindowPoSt. With one seed, requests for different partitions share their randomness, and their sector numbers
  // rise with the partition, so that their proofs join into one proof of all the sectors.
  std::optional<size_t> sectors;  // if empty, a full partition
  uint32_t partition_index = 0;
};

// With every field set as Curio sets it; a PoRep's C1 output is in its wrapper.
Request synthetic_request(CircuitId id, const SyntheticOptions& options, ThreadPool& pool);

}  // namespace filprove::filecoin
