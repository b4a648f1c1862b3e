// Filecoin's twenty circuits: four kinds of proof, each at five sector sizes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sizes.hpp"
#include "r1cs/circuit.hpp"

namespace filprove::filecoin {

// In the order of Curio's ProofKind, which counts from 1.
enum class Kind { porep, snap, window_post, winning_post };
inline constexpr std::array kKinds{Kind::porep, Kind::snap, Kind::window_post, Kind::winning_post};

struct KindNames {
  std::string_view title;    // in messages: PoRep, SnapDeals, WindowPoSt, WinningPoSt
  std::string_view command;  // on the command line: porep, snap, window-post, winning-post
  std::string_view prefix;   // in circuit ids: porep, snap, wpost, winning
  std::string_view label;    // in metrics: porep_c2, snap_update, window_post, winning_post
};
const KindNames& names(Kind kind);

// In the order in which each run of five proof types has them.
inline constexpr std::array<uint64_t, 5> kSectorSizes{2 * kKiB, 8 * kMiB, 512 * kMiB, 32 * kGiB, 64 * kGiB};

struct CircuitId {
  Kind kind;
  uint64_t sector_size;  // one of kSectorSizes

  // Reads what name() writes. Anything else is a Fault::usage that lists the choices.
  static CircuitId parse(std::string_view name);
  static std::vector<CircuitId> all();

  std::string name() const;    // "porep-32g"
  size_t partitions() const;   // how many Groth16 proofs answer one request, unless it is non-interactive
  size_t max_sectors() const;  // how many sectors one request may hold: 1, but for WindowPoSt

  // The name of the ceremony's files, without ".params" or ".vk".
  std::string file_stem() const;

  // The first 32 hex digits of the BLAKE2b-512 of the ceremony's .vk file, and of its .params file.
  std::string_view official_vk_digest() const;
  std::string_view official_params_digest() const;

  auto operator<=>(const CircuitId&) const = default;
};

// Built on first use, in up to a few seconds, and kept. Callers wait only for the circuit that they ask for.
std::shared_ptr<const r1cs::Circuit> circuit(CircuitId id);

}  // namespace filprove::filecoin
