#include "filecoin/derived_status.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "derive/derived_key.hpp"

namespace filprove::filecoin {
namespace {

// A daemon asks every second, and a WindowPoSt's verifying key has 25,000 points. So each is read once.
Bytes32 source_of(CircuitId id, const File& official) {
  static std::mutex mutex;
  static std::map<CircuitId, std::pair<std::string, Bytes32>> known;

  const std::string identity = official.identity();
  std::unique_lock lock(mutex);
  if (known.contains(id) && known[id].first == identity) return known[id].second;
  lock.unlock();
  const Bytes32 source = derive::Origin::source_of(groth16::VerifyingKey::read(official));
  lock.lock();
  known[id] = {identity, source};
  return source;
}

}  // namespace

// These figures are those of docs/performance.md and docs/derived-key.md.

std::string deriving_gain(Kind kind) {
  if (kind == Kind::porep) return "With a derived key, a 32 GiB PoRep takes 30% less time on an H100.";
  if (kind == Kind::snap) return "With a derived key, a 32 GiB SnapDeals update takes half the time on an H100.";
  return "A derived key makes a PoSt only about 1% faster.";
}

std::string deriving_cost(CircuitId id) {
  if (!is_worth_deriving(id.kind) || id.sector_size < 32 * kGiB) return {};
  const bool is_porep = id.kind == Kind::porep;
  return fmt::format(
      "For 32 GiB sectors, deriving takes about {} minutes on an H200, 14 GiB of RAM and {} GiB of free disk, and "
      "leaves a file of {} GiB.",
      is_porep ? 14 : 11, is_porep ? 70 : 37, is_porep ? 24 : 15);
}

std::string DerivedStatus::describe() const {
  if (state == State::absent) return "there is no derived key";
  if (state == State::unusable) return "the derived key cannot be used: " + why_unusable;
  const std::string_view use = !in_use   ? "is ready to use"
                               : *in_use ? "is in use"
                                         : "will be used when the key is next loaded";
  std::string text = fmt::format("the derived key (version {}) {}", version, use);
  if (state == State::old) text += fmt::format(", but version {} is faster", best_derived_version(circuit.kind));
  return text;
}

// The header speaks for the circuit and the number of points. A file from the same verifying key has them right.
DerivedStatus examine_derived_key(const KeyFolder& folder, CircuitId id) {
  using enum DerivedStatus::State;
  DerivedStatus status{id, folder.derived_path(id)};
  if (!folder.has_derived(id)) return status;
  try {
    derive::Contents contents = derive::PointFile::contents_of(status.path);
    status.version = uint32_t(contents.offsets);
    const File official = File::open(folder.params_path(id), Fault::key);
    contents.stage = derive::Stage::key;
    contents.origin.source = source_of(id, official);
    status.identity = derive::joint_identity(official.identity(), derive::PointFile(status.path, contents).file());
    status.state = status.version < best_derived_version(id.kind) ? old : current;
  } catch (const Error& error) {
    status.state = unusable;
    status.why_unusable = error.what();
    if (error.fault() == Fault::system) status.fix = kFixUnreadable;
  }
  return status;
}

}  // namespace filprove::filecoin
