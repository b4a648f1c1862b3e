// What a miner and its workers say to each other.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace filprove::server::lotus {

std::string new_uuid();

// As a worker's session, it tells the miner to forget that worker.
inline constexpr std::string_view kClosedSession = "00000000-0000-0000-0000-000000000000";

struct SectorId {
  uint64_t miner = 0, number = 0;
};

// A sealing call is answered at once with this, and its result is returned under it later.
struct CallId {
  SectorId sector;
  std::string uuid;
};

// nlohmann's json finds these by itself. As templates, they need not include it.
template <class Json>
void to_json(Json& out, const SectorId& sector) {
  out = {{"Miner", sector.miner}, {"Number", sector.number}};
}

template <class Json>
void to_json(Json& out, const CallId& call) {
  out = {{"Sector", call.sector}, {"ID", call.uuid}};
}

struct SealingResult {
  Bytes proof;
  std::string error;  // if there is no proof
};

// One sector of a PoSt.
struct Challenge {
  uint64_t sector = 0;
  Bytes32 comm_r{};
  std::vector<uint64_t> leaves;
  bool is_updated = false;  // by SnapDeals, and so kept in other files
  std::string as_sent;      // the miner's own JSON, which its storage hosts are asked with
};

struct PostCall {
  uint64_t proof_type = 0, miner = 0;
  std::vector<Challenge> sectors;
  uint32_t partition = 0;
  Bytes randomness;
};

// One way to one of a sector's copies.
struct StoragePath {
  std::string storage;  // a folder's id
  std::string url;      // of a host that has that folder: "http://10.0.0.5:2345/remote"

  auto operator<=>(const StoragePath&) const = default;
};

}  // namespace filprove::server::lotus
