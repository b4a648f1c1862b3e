// Filecoin's keys, as the engine and its planner take them. Each load of a key uses
//
//   a test key, made in memory   if there is no file, and the folder allows that
//   the derived key              if its file can be opened, matches the official one, and has not been withdrawn
//   the official key             otherwise
//
// A derived key is withdrawn when one of its points cannot be read or is off the curve, or when it gives a wrong proof
// with the plain kernels in a job that has a strike already. A wrong proof with the fast kernels is held against those.
// A withdrawal lasts until it or the official file changes. A file that the system refuses to open is not withdrawn, so
// it is used as soon as the system allows.
//
// A running daemon does not wait for the next load, but switches a loaded key, if all of these hold:
//
//   it is a PoRep or SnapDeals key                           a PoSt gains little, and would have to wait for the load
//   it did not come from the derived key that a load uses
//   that file has been unchanged for a few seconds           one that is being copied may have its full size already
//   the official file has not changed since the key's load   the loaded copy may be the only good one
//   no job has a high priority                               the engine sees to this, and is asked again later
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "base/clock.hpp"
#include "engine/work.hpp"
#include "filecoin/derived_status.hpp"

namespace filprove::filecoin {

// A sector's size leaves its low bits to the kind, and its high bits to the number of a private copy: one that is
// another key to the engine, and so shares nothing with those that are loaded.
inline constexpr uint64_t kKeyIds = uint64_t{1} << 40;
constexpr engine::KeyId key_id(CircuitId id, uint64_t copy = 0) {
  return copy * kKeyIds + id.sector_size + uint64_t(id.kind);
}
constexpr CircuitId circuit_id(engine::KeyId key) {
  return {Kind(key % kKinds.size()), key % kKeyIds - key % kKinds.size()};
}

// For a key in a file. No proof of ours needs B1.
machine::KeyDemand key_demand(CircuitId id, groth16::Form form = groth16::Form::official);

struct Switching {
  static constexpr std::chrono::seconds kUnchangedFor{5};

  bool (*applies_to)(Kind) = is_worth_deriving;  // Tests let a PoSt's small key stand in for a sealing key.
};

// The folder must outlive it, and it must outlive its origins. Any thread may call it.
class KeyOrigins {
 public:
  KeyOrigins(const KeyFolder& folder, Switching switching) : folder_(folder), switching_(switching) {}

  std::shared_ptr<const engine::KeyOrigin> of(CircuitId id, bool is_private);

  DerivedStatus derived_status(CircuitId id) const;  // A withdrawn one is unusable.

  // Whether to switch a loaded key. A file's age counts from the first call that finds it.
  bool is_outdated(CircuitId id, const std::string& loaded_identity, Clock::time_point now);

 private:
  class Origin;

  struct DerivedFile {
    std::optional<std::string> why_withdrawn;
    bool is_logged = false;
  };

  struct Sighting {
    std::string identity;
    Clock::time_point first;
  };

  const KeyFolder& folder_;
  const Switching switching_;
  std::atomic<uint64_t> private_copies_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, DerivedFile> derived_;  // all that have been opened, by identity
  std::map<CircuitId, Sighting> sightings_;     // of each circuit's latest derived key
};

}  // namespace filprove::filecoin
