// Proof of replication. Sealing labels layers of a graph, each label the SHA-256 of the replica id and its parents'
// labels, and adds the last layer to the data. A challenge opens one node's data, its parents' columns of labels, and
// its own column and replica node, and hashes its labels again.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "filecoin/porep/graph.hpp"
#include "filecoin/scheme.hpp"
#include "filecoin/trees.hpp"

namespace filprove::filecoin::porep {

extern const Scheme kScheme;

inline constexpr size_t kMaxLayers = 11;

struct Shape {
  explicit Shape(CircuitId id)
      : tree_d(data_tree(id.sector_size)),
        tree_r(replica_tree(id.sector_size)),
        layers(id.sector_size >= 32 * kGiB ? kMaxLayers : 2),
        challenges(id.sector_size >= 32 * kGiB ? 18 : 2) {}

  Tree tree_d, tree_r;  // Tree C has the shape of tree R.
  size_t layers;
  size_t challenges;  // in a partition
};

inline bool is_non_interactive(ProofType type) {
  return type.circuit.kind == Kind::porep && type.version() == kNonInteractive;
}

// With no seed to wait for, a cheat may try again and again, so a non-interactive proof answers more challenges.
inline size_t partitions(ProofType type) {
  if (!is_non_interactive(type)) return type.circuit.partitions();
  return type.circuit.sector_size >= 32 * kGiB ? 126 : 13;
}

struct ColumnProof {
  std::vector<Fr> labels;  // one for each layer
  Opening opening;
};

struct ChallengeProof {
  Opening data, replica;
  ColumnProof own;
  std::array<ColumnProof, kParents> parents;
};

// The output of seal commit phase 1.
struct C1 {
  ProofType type{};
  std::optional<uint64_t> sector;  // from the wrapper
  Fr replica_id{}, comm_d{}, comm_r{};
  Bytes32 ticket{}, seed{};
  std::vector<std::vector<ChallengeProof>> partitions;
  bool names_its_type = true;  // Bincode does not, and `type` is then the usual one.
};

// challenges.cpp. A statement here is of one sector.
Bytes32 prover_id(uint64_t miner);  // the miner's id in LEB128, and then zeros
Fr replica_id(const Statement& statement, ProofType type);
std::vector<uint64_t> challenges(const Statement& statement, ProofType type, size_t partition);
InputLists public_inputs(const Statement& statement, ProofType type);
Bytes aggregated_values(const Statement& statement, ProofType type);  // what an aggregate's digest takes of each seal
std::optional<snarkpack::Context> aggregation(const Statement& statement, ProofType type);

// circuit.cpp
void synthesize_blank(r1cs::Composer& composer, CircuitId id);
void synthesize(r1cs::Composer& composer, const C1& c1, size_t partition);

// task.cpp
std::shared_ptr<const Task> decode(const Request& request, ThreadPool& pool);

// synthetic.cpp
void make_synthetic(Request& request, ProofType type, const SyntheticOptions& options, ThreadPool& pool);

}  // namespace filprove::filecoin::porep
