// A C1 output as JSON: bare, as the Rust library and Curio's batch sealer write it, or in the wrapper that Curio and
// lotus-bench put around that, {"SectorNum": …, "Phase1Out": its base64, "SectorSize": …}.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "filecoin/porep/porep.hpp"

namespace filprove::filecoin::porep {

// Limits on each part of the JSON: a challenge, or a top-level value other than the proofs or Phase1Out. A real
// challenge nests 12 deep, and holds 210 KiB, or 3 MiB pretty-printed.
inline constexpr size_t kMaxJsonDepth = 64;
inline constexpr uint64_t kMaxJsonPart = 16 * kMiB;

// Takes any key order, white space and unknown keys, and a byte order mark. It leaves the labeling and encoding proofs
// unread, as the circuit has no use for them. Fails with Fault::input.
C1 read_c1(ByteView json, ThreadPool& pool);

// In its wrapper, which needs c1.sector.
Bytes write_c1(const C1& c1, ThreadPool& pool);

// The Rust library's name, such as StackedDrg32GiBV1_1.
std::string type_name(ProofType type);

// The key of the vanilla proofs, which is the name of V1 for every version.
std::string proofs_key(CircuitId id);

// By the number of levels above the base path: the key of an opening, and the keys of its paths if there are several.
inline constexpr std::array<std::string_view, 3> kOpeningKeys{"Single", "Sub", "Top"};
inline constexpr std::array<std::string_view, 3> kPathKeys{"base_proof", "sub_proof", "top_proof"};

}  // namespace filprove::filecoin::porep
