// What a caller asks to have proved, as it arrives. Nothing here is checked until decode().
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "filecoin/circuit_id.hpp"

namespace filprove::filecoin {

// The most that a request's vanilla proofs may hold together. A non-interactive PoRep's have about 700 MiB at most, and
// others 64 MiB, until pretty-printed.
inline constexpr uint64_t kMaxVanillaBytes = kGiB;

// A kind ignores the fields that it has no use for.
struct Request {
  Kind kind = Kind::porep;

  // Curio's registered_proof, and the size in bytes, or 0. Either is enough, and given both they must agree. A size
  // alone means the type that mainnet uses. PoRep needs neither, as its C1 output names a type, and takes 0 as unset.
  std::optional<uint64_t> proof_type;
  uint64_t sector_size = 0;

  uint64_t miner = 0;              // not for SnapDeals
  std::optional<uint64_t> sector;  // PoRep. If empty, the wrapper's SectorNum

  // PoRep: one C1 output, in bincode or in JSON, bare or wrapped. SnapDeals: one for each partition. WindowPoSt: one
  // for each sector. WinningPoSt: one. They may come in any order.
  std::vector<Bytes> vanilla;

  Bytes randomness;              // PoSt: 32 bytes. The top two bits of the last are cleared, as on the chain
  uint32_t partition_index = 0;  // WindowPoSt

  Bytes comm_r_old, comm_r_new, comm_d_new;  // SnapDeals: 32 raw bytes each

  // Non-interactive PoRep: asks for its partitions' proofs, which can join other sectors' in an aggregate, in place of
  // its own aggregate.
  bool unaggregated = false;

  // Non-interactive PoRep: the seed stands in for comm_r in its challenges, so no verifier takes the proof for a seal.
  // Only synthetic_request() sets it, and no file or protocol carries it.
  bool is_mock_up = false;

  // The file of each vanilla proof, if a command has read them. Only messages use it, and no protocol carries it.
  std::vector<std::string> origins;

  // "; vanilla proof 2 is FILE", for the end of a message that knows a vanilla proof only by its place, from 1.
  std::string origin_of(size_t place) const;

  // Equal for two requests only if every field but `origins` is. It takes about a millisecond a megabyte.
  Bytes32 content_hash() const;
};

// These fail with Fault::usage.
uint64_t parse_miner(std::string_view text);        // 1000, f01000 or t01000
uint64_t parse_sector_size(std::string_view text);  // 32GiB, 32g or 34359738368: one of kSectorSizes

// 64 hex digits, or a CID as Lotus prints it: baga… for unsealed data (comm_d), bagb… for a replica (comm_r).
enum class Commitment { data, replica };
Bytes32 parse_commitment(std::string_view text, Commitment expected);

}  // namespace filprove::filecoin
