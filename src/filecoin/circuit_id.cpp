#include "filecoin/circuit_id.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>

#include "base/error.hpp"
#include "filecoin/scheme.hpp"

namespace filprove::filecoin {
namespace {

constexpr std::array<KindNames, kKinds.size()> kKindNames{{
    {"PoRep", "porep", "porep", "porep_c2"},
    {"SnapDeals", "snap", "snap", "snap_update"},
    {"WindowPoSt", "window-post", "wpost", "window_post"},
    {"WinningPoSt", "winning-post", "winning", "winning_post"},
}};
constexpr std::array<std::string_view, kSectorSizes.size()> kSizeNames{"2k", "8m", "512m", "32g", "64g"};

size_t size_index(CircuitId id) {
  const auto* const found = std::ranges::find(kSectorSizes, id.sector_size);
  if (found == kSectorSizes.end()) fail(Fault::internal, "no circuit is for sectors of {} bytes", id.sector_size);
  return found - kSectorSizes.begin();
}

const Scheme::AtSize& entry(CircuitId id) { return scheme(id.kind).sizes[size_index(id)]; }

}  // namespace

const KindNames& names(Kind kind) { return kKindNames.at(size_t(kind)); }

CircuitId CircuitId::parse(std::string_view name) {
  for (const CircuitId id : all()) {
    if (id.name() == name) return id;
  }
  std::array<std::string_view, kKinds.size()> prefixes;
  std::ranges::transform(kKinds, prefixes.begin(), [](Kind each) { return names(each).prefix; });
  fail(Fault::usage, "no circuit is named {:?}: a name such as porep-32g joins a kind ({}) and a size ({})", name,
       fmt::join(prefixes, ", "), fmt::join(kSizeNames, ", "));
}

std::vector<CircuitId> CircuitId::all() {
  std::vector<CircuitId> ids;
  for (const Kind each : kKinds) {
    for (const uint64_t size : kSectorSizes) ids.push_back({each, size});
  }
  return ids;
}

std::string CircuitId::name() const { return fmt::format("{}-{}", names(kind).prefix, kSizeNames[size_index(*this)]); }
size_t CircuitId::partitions() const { return entry(*this).partitions; }
size_t CircuitId::max_sectors() const { return entry(*this).max_sectors; }
std::string CircuitId::file_stem() const {
  return fmt::format("{}{}", scheme(kind).file_prefix, entry(*this).file_suffix);
}
std::string_view CircuitId::official_vk_digest() const { return entry(*this).vk_digest; }
std::string_view CircuitId::official_params_digest() const { return entry(*this).params_digest; }

std::shared_ptr<const r1cs::Circuit> circuit(CircuitId id) {
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const r1cs::Circuit> circuit;
  };
  static std::array<std::array<Slot, kSectorSizes.size()>, kKinds.size()> slots;

  Slot& slot = slots.at(size_t(id.kind))[size_index(id)];
  const std::scoped_lock lock(slot.mutex);
  if (!slot.circuit) {
    const auto blank = [&](r1cs::Composer& composer) { scheme(id.kind).synthesize_blank(composer, id); };
    slot.circuit = std::make_shared<const r1cs::Circuit>(r1cs::record(blank));
  }
  return slot.circuit;
}

}  // namespace filprove::filecoin
