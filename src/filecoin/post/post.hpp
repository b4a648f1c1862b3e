// Proof of spacetime: some leaves of each sector's tree R, opened at places that the chain's randomness picks.
//
// WindowPoSt and WinningPoSt share one block: comm_r = Poseidon(comm_c, comm_r_last), and openings under comm_r_last.
// WindowPoSt has a copy for each sector, with ten openings. WinningPoSt has 66 copies for its one sector, with one
// each.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "filecoin/scheme.hpp"
#include "filecoin/trees.hpp"

namespace filprove::filecoin::post {

extern const Scheme kWindowScheme, kWinningScheme;

struct Shape {
  explicit Shape(CircuitId id)
      : tree(replica_tree(id.sector_size)),
        max_sectors(id.max_sectors()),
        copies_per_sector(id.kind == Kind::winning_post ? 66 : 1),
        openings_per_copy(id.kind == Kind::winning_post ? 1 : 10) {}

  size_t openings_per_sector() const { return copies_per_sector * openings_per_copy; }

  Tree tree;
  size_t max_sectors, copies_per_sector, openings_per_copy;
};

struct SectorProof {
  uint64_t number = 0;
  Fr comm_r{}, comm_c{}, comm_r_last{};
  std::vector<Opening> openings;

  static SectorProof blank(const Shape& shape) {
    return {.openings = std::vector(shape.openings_per_sector(), Opening::blank(shape.tree))};
  }
};

// challenges.cpp

inline constexpr uint64_t kWindowV1 = 1, kWindowV1_2 = 2;  // ProofType::version()

// The leaves to open. `position` counts the sectors before this one in all partitions; V1_2 ignores it.
std::vector<uint64_t> challenges(ProofType type, Bytes32 randomness, uint64_t sector, uint64_t position);

// The position of a partition's first sector.
uint64_t first_position(CircuitId id, uint32_t partition_index);

InputLists public_inputs(const Statement& statement, ProofType type);

// circuit.cpp. The last sector is repeated to fill the partition.
void synthesize(r1cs::Composer& composer, const Shape& shape, std::span<const SectorProof> sectors);

// What the witness of `sector` would violate first, or nothing, found without a witness.
std::string_view first_violation(const Shape& shape, const SectorProof& sector);

// format.cpp. Reading fails as a BincodeReader does, and recognises a proof of another kind or size.
SectorProof read_sector_proof(ByteView bytes, CircuitId id);
Bytes write_sector_proof(const SectorProof& sector, const Shape& shape);

// task.cpp
std::shared_ptr<const Task> decode(const Request& request, ThreadPool& pool);

// synthetic.cpp
void make_synthetic(Request& request, ProofType type, const SyntheticOptions& options, ThreadPool& pool);

}  // namespace filprove::filecoin::post
