// A C1 output as JSON: bare, as the Rust library and Curio's batch sealer write it, or in the wrapper that Curio and
// lotus-bench put around that, {"SectorNum": …, "Phase1Out": its base64, "SectorSize": …}.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "filecoin/json.hpp"
#include "filecoin/porep/porep.hpp"

namespace filprove::filecoin::porep {

// Takes JSON or bincode, bare or wrapped. JSON may have any key order, white space and unknown keys, and a byte order
// mark, within the limits of filecoin/json.hpp. It leaves the labeling and encoding proofs unread, as the circuit has
// no use for them. Fails with Fault::input.
C1 read_c1(ByteView bytes, ThreadPool& pool);

struct Wrapper {
  std::optional<uint64_t> sector;
  uint64_t sector_size = 0;  // if it gives none
  Bytes c1;
};

Wrapper open_wrapper(json::Object& top, ThreadPool& pool);

// Fails with Fault::input unless a wrapper's SectorSize is that of its type, or 0.
void require_sector_size(uint64_t stated, ProofType type);

// As the Rust library writes it.
Bytes write_bare_c1(const C1& c1);

Bytes wrap_c1(ByteView bare, uint64_t sector, uint64_t sector_size, ThreadPool& pool);

// Both, which needs c1.sector.
Bytes write_c1(const C1& c1, ThreadPool& pool);

// The Rust library's name, such as StackedDrg32GiBV1_1. Reading also takes Go's, and fails with Fault::input.
std::string type_name(ProofType type);
ProofType parse_type(std::string_view name);

// The key of the vanilla proofs, which is the name of V1 for every version.
std::string proofs_key(CircuitId id);

// By the number of levels above the base path: the key of an opening, and the keys of its paths if there are several.
inline constexpr std::array<std::string_view, 3> kOpeningKeys{"Single", "Sub", "Top"};
inline constexpr std::array<std::string_view, 3> kPathKeys{"base_proof", "sub_proof", "top_proof"};

}  // namespace filprove::filecoin::porep
