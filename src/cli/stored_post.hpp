// For `prove`: a PoSt from its sectors' files.
#pragma once

#include "cli/prover.hpp"
#include "cli/request_flags.hpp"
#include "cli/storage_flags.hpp"

namespace filprove::cli {

// Whether the paths are to be taken for storage folders: one of them is, or sectors are named.
bool proves_from_storage(const RequestFlags& request, const StorageFlags& storage);

// A request for each partition, in their order. It shows its progress, and its error names every bad sector.
std::vector<filecoin::Request> read_stored_post(const RequestFlags& request, const StorageFlags& storage);

// Their proofs joined, with the public values and the times of all.
Prover::Reply prove_partitions(Prover& prover, std::vector<filecoin::Request> partitions);

}  // namespace filprove::cli
