#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "filecoin/endian.hpp"
#include "filecoin/post/post.hpp"

namespace filprove::filecoin::post {
namespace {

// For each copy, comm_r and then its challenges.
void append_inputs(std::vector<Fr>& inputs, const Shape& shape, const SealedSector& sector,
                   const std::vector<uint64_t>& leaves) {
  const Fr comm_r = require_field_element(sector.comm_r, fmt::format("the comm_r of sector {}", sector.number));
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (i % shape.openings_per_copy == 0) inputs.push_back(comm_r);
    inputs.emplace_back(leaves[i]);
  }
}

}  // namespace

std::vector<uint64_t> challenges(ProofType type, Bytes32 randomness, uint64_t sector, uint64_t position) {
  randomness.back() &= 0x3f;
  std::vector<uint64_t> leaves(Shape(type.circuit).openings_per_sector());
  const uint64_t first = type.version() == kWindowV1 ? position * leaves.size() : 0;
  for (uint64_t i = 0; i < leaves.size(); ++i) {
    const Bytes32 digest = sha256({randomness, little_endian(sector), little_endian(first + i)});
    leaves[i] = little_endian_word(digest) % node_count(type.circuit.sector_size);
  }
  return leaves;
}

uint64_t first_position(CircuitId id, uint32_t partition_index) { return uint64_t{partition_index} * id.max_sectors(); }

InputLists public_inputs(const Statement& statement, ProofType type) {
  const Shape shape(type.circuit);
  std::vector<SealedSector> sectors = statement.sectors;
  if (sectors.empty()) fail(Fault::input, "a {} needs at least one sector", names(statement.kind).title);
  if (statement.kind == Kind::winning_post && sectors.size() > 1) {
    fail(Fault::input, "a WinningPoSt is about one sector, not {}", sectors.size());
  }
  std::ranges::sort(sectors, {}, &SealedSector::number);

  // The chain lists a good sector in the place of each faulty one, and its verifier counts every sector once.
  sectors.erase(std::ranges::unique(sectors).begin(), sectors.end());
  const auto twice = std::ranges::adjacent_find(sectors, {}, &SealedSector::number);
  if (twice != sectors.end()) fail(Fault::input, "sector {} is listed twice, with two values of comm_r", twice->number);

  InputLists partitions(ceil_div(sectors.size(), shape.max_sectors));
  const uint64_t first = first_position(type.circuit, statement.partition_index);
  std::vector<uint64_t> leaves;
  for (size_t i = 0; i < partitions.size() * shape.max_sectors; ++i) {
    const SealedSector& sector = sectors[std::min(i, sectors.size() - 1)];
    if (i < sectors.size()) leaves = challenges(type, statement.randomness, sector.number, first + i);
    append_inputs(partitions[i / shape.max_sectors], shape, sector, leaves);
  }
  return partitions;
}

}  // namespace filprove::filecoin::post
