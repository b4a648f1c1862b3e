#include "filecoin/scheme.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "filecoin/porep/porep.hpp"
#include "filecoin/post/post.hpp"
#include "filecoin/snap/snap.hpp"

namespace filprove::filecoin {

const Scheme& scheme(Kind kind) {
  static constexpr std::array<const Scheme*, kKinds.size()> kSchemes{&porep::kScheme, &snap::kScheme,
                                                                     &post::kWindowScheme, &post::kWinningScheme};
  return *kSchemes.at(size_t(kind));
}

ProofType resolve_type(Kind kind, std::optional<uint64_t> number, uint64_t sector_size) {
  constexpr uint64_t kRun = kSectorSizes.size();
  const Scheme& rules = scheme(kind);
  const std::string_view title = names(kind).title;
  const uint64_t size_index = std::ranges::find(kSectorSizes, sector_size) - kSectorSizes.begin();
  if (sector_size != 0 && size_index == kRun) fail(Fault::input, "Filecoin has no sectors of {} bytes", sector_size);

  if (!number) {
    if (sector_size == 0) fail(Fault::input, "a {} needs a sector size or a proof type", title);
    return {kRun * rules.mainnet_version + size_index, {kind, sector_size}};
  }

  const ProofType type{*number, {kind, kSectorSizes[*number % kRun]}};
  if (type.version() < rules.first_version || type.version() > rules.last_version) {
    fail(Fault::input, "{} has no proof type {}: its types are {} to {}", title, *number, kRun * rules.first_version,
         kRun * (rules.last_version + 1) - 1);
  }
  if (sector_size != 0 && sector_size != type.circuit.sector_size) {
    fail(Fault::input, "{} proof type {} is for {} sectors, but the sector size is given as {}", title, *number,
         format_size(type.circuit.sector_size), format_size(sector_size));
  }
  return type;
}

std::vector<ProofType> types_of(CircuitId id) {
  const uint64_t size_index = resolve_type(id.kind, {}, id.sector_size).number % kSectorSizes.size();
  std::vector<ProofType> types;
  for (uint64_t version = scheme(id.kind).first_version; version <= scheme(id.kind).last_version; ++version) {
    types.push_back({kSectorSizes.size() * version + size_index, id});
  }
  return types;
}

ProofType stated_type(const Request& request) {
  return resolve_type(request.kind, request.proof_type, request.sector_size);
}

Statement begin_statement(const Request& request, ProofType type) {
  return {
      .kind = request.kind, .proof_type = type.number, .sector_size = type.circuit.sector_size, .miner = request.miner};
}

Bytes32 require_32_bytes(ByteView bytes, std::string_view what) {
  Bytes32 result;
  if (bytes.size() != result.size()) fail(Fault::input, "{} must be 32 raw bytes, but has {}", what, bytes.size());
  std::ranges::copy(bytes, result.begin());
  return result;
}

Fr require_field_element(const Bytes32& bytes, std::string_view what) {
  const std::optional<Fr> value = Fr::from_le_bytes(bytes);
  if (!value) fail(Fault::input, "{} is not a field element", what);
  return *value;
}

}  // namespace filprove::filecoin
