// Makes a PoSt's vanilla proof from a stored sector's files, which it opens read-only and one at a time.
//
//   the replica                     the leaves of tree R
//   p_aux                           comm_c and comm_r_last, whose hash is comm_r
//   sc-02-data-tree-r-last[-K].dat  base tree K's rows, the lowest first, without the leaves and d rows above them
//
// A node has 32 bytes, and no file has a header. A tree file's length shows its d. The 8^(d+1) leaves around a
// challenge give the missing rows, and the tree files' roots give the levels above the base trees. With the usual d of
// 2, a challenge costs 4 reads and 80 hashes.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "filecoin/post/post.hpp"
#include "storage/sector_policy.hpp"

namespace filprove::storage {

using sector_policy::Outcome;

struct SectorFiles {
  std::filesystem::path replica, cache;
};

struct StoredSector {
  uint64_t number = 0;
  SectorFiles files;
  std::optional<Bytes32> comm_r;  // the chain's. Without it, the files need only agree with each other

  // If `files` are an update's. They are read instead while the chain still has the old comm_r.
  std::optional<SectorFiles> before_update;
};

struct Challenge {
  StoredSector sector;
  std::optional<uint64_t> sector_size;  // if empty, the replica's length
  std::vector<uint64_t> leaves;         // modulo their number
};

//   wrong        what was read is damaged, or a file is missing from a cache that has others
//   failed       the replica or the whole cache is missing, and so may be its mount
//   unreachable  the system refused, or a link leads nowhere
struct SectorReply {
  Outcome outcome = Outcome::good;
  filecoin::post::SectorProof proof;  // if good. Each of its paths leads to comm_r

  std::filesystem::path file;  // otherwise, the file at fault,
  std::string cause;           // and a sentence that names it
};

// Runs a piece of hashing, which touches no file. It may wait for a core first, or throw Fault::cancelled.
using Compute = std::function<void(const std::function<void()>& hashing)>;

// On a dead mount it never returns.
SectorReply read_sector(const Challenge& challenge, const Compute& compute);

}  // namespace filprove::storage
