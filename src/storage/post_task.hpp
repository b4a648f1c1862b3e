// From a PoSt's stored sectors to the requests that prove it, one for each partition.
#pragma once

#include "filecoin/request.hpp"
#include "storage/storage_reader.hpp"

namespace filprove::storage {

struct PostTask {
  // The sectors may come in any order, and more than once. Fails with Fault::input if there is none, if one has two
  // values of comm_r, or if a WinningPoSt has several.
  PostTask(filecoin::ProofType type, uint64_t miner, const Bytes32& randomness, std::vector<StoredSector> sectors,
           uint32_t first_partition = 0);

  size_t partitions() const { return ceil_div(challenges.size(), type.circuit.max_sectors()); }

  filecoin::ProofType type;
  uint64_t miner;
  Bytes32 randomness;
  uint32_t first_partition;
  std::vector<Challenge> challenges;  // one for each sector, in the order of their numbers
};

// Hears of each partition as soon as all its sectors are read, while the others still are. They count from 0.
using OnPartition = std::function<void(size_t partition, filecoin::Request request)>;

// If any sector is bad, some partition is never heard of. `events.on_proof` is not used.
std::vector<BadSector> read_window_post(StorageReader& reader, const PostTask& task, const OnPartition& on_partition,
                                        ReadEvents events, const std::stop_token& stop);

// It reads the sector's challenges side by side, and tries twice unless `timeout` runs out. A sector that is damaged is
// a Fault::input, and one that cannot be read a Fault::system.
filecoin::Request read_winning_post(ReadThreads& threads, const PostTask& task, Clock::duration timeout,
                                    const std::stop_token& stop);

}  // namespace filprove::storage
