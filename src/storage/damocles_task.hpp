// A line that Damocles writes to a PoSt processor:
//
//   {"id": 7, "task": {"miner_id", "proof_type", "seed", "replicas": [{"sector_id", "comm_r", "cache_dir",
//   "sealed_file"}]}}
#pragma once

#include "storage/post_task.hpp"

namespace filprove::storage {

// It touches no file. Fails with Fault::input, in words about "it".
PostTask damocles_post_task(filecoin::Kind kind, Bytes line);

// The Rust library's name for it, such as StackedDrgWindow32GiBV1_2.
std::string post_type_name(filecoin::ProofType type);

}  // namespace filprove::storage
