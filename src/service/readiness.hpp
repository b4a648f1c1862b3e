// Whether the daemon can prove, and if not, why. assess() is a pure function of the facts, and the only judge: the
// health checks, the metrics, the log, the page, `status` and `doctor` show what it says.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/sizes.hpp"
#include "filecoin/circuit_id.hpp"

namespace filprove::service {

inline constexpr uint64_t kMainnetSize = 32 * kGiB;  // the smaller of its two sector sizes

enum class Fitness { unable, degraded, ready };

constexpr std::string_view name(Fitness fitness) { return std::array{"unable", "degraded", "ready"}[size_t(fitness)]; }

struct Concern {
  Fitness fitness = Fitness::ready;
  std::string cause, mend;  // empty if ready

  bool operator==(const Concern&) const = default;
};

struct Rehearsal {
  enum class Result { passed, skipped, failed };
  Result result{};
  std::chrono::system_clock::time_point ended;
  double seconds = 0;
  std::string why;  // unless it passed
};

constexpr std::string_view name(Rehearsal::Result result) {
  return std::array{"passed", "skipped", "failed"}[size_t(result)];
}

// What a look at one key's file has found.
struct KeyReport {
  bool has_file = false;  // or a link that leads nowhere
  bool is_test_key = false;
  Concern concern;
};

struct Card {
  std::string lane, device, identity;  // "gpu0", "NVIDIA H100 80GB HBM3", its UUID and PCI address
  std::string why_retired;             // empty while it serves
  std::string why_plain;               // empty unless it has given up its fast kernels

  std::string title() const;
};

struct Facts {
  std::string folder;
  std::string why_no_folder;  // empty if it is there
  bool allows_test_keys = false;
  std::vector<filecoin::CircuitId> required;

  std::vector<Card> cards;  // the CPU, if it does their work
  bool on_cpu = false;
  std::string fallback;                    // why, if nobody chose that
  std::vector<std::string> missing_cards;  // named, and not there

  struct Circuit {
    KeyReport key;
    bool had_file = false;  // at any time since the start
    bool is_loaded = false;
    Concern failure;  // of a proof under this very file, with no success since
    std::optional<Rehearsal> rehearsal;
  };
  std::map<filecoin::CircuitId, Circuit> circuits;  // empty until the keys have been looked at

  KeyReport srs;  // Only non-interactive PoRep needs it, so it lowers nothing unless it has been there.
  bool had_srs = false;

  std::vector<Concern> others;  // that bear on the daemon, and on no one circuit
};

struct Readiness {
  // Unable if no circuit can be proved, or a required one cannot. A circuit that never had a key lowers nothing else.
  Fitness fitness = Fitness::unable;
  std::vector<Concern> concerns;  // all that lower it, the worst first

  struct Circuit {
    filecoin::CircuitId id;
    Concern state;  // its worst concern
    bool required = false;
    bool in_use = false;  // its size has a key or a required circuit; 32 GiB, if no size has
    std::optional<Rehearsal> rehearsal;
    Concern on_mainnet;  // why mainnet would reject its proofs, or get them too late
  };
  std::vector<Circuit> circuits;  // all twenty

  std::vector<Card> cards;

  bool can_prove() const { return fitness != Fitness::unable; }
  std::string identity_of(const std::string& lane) const;  // empty unless it is a card's
};

Readiness assess(const Facts& facts);

// Those that a CPU needs many minutes for.
bool needs_a_card(filecoin::CircuitId id);

}  // namespace filprove::service
