// The stacked graph: which labels the label of a node is hashed from.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/bytes.hpp"
#include "filecoin/scheme.hpp"

namespace filprove::filecoin::porep {

// ProofType::version(). The synthetic version has the graph of V1_1, and other challenges.
inline constexpr uint64_t kV1 = 0, kV1_1 = 1, kSynthetic = 2, kNonInteractive = 3;

inline constexpr size_t kDrgParents = 6;       // earlier nodes of the same layer
inline constexpr size_t kExpanderParents = 8;  // any nodes of the layer before
inline constexpr size_t kParents = kDrgParents + kExpanderParents;

// A label hashes this many parents, going round the list. The first layer has only DRG parents.
inline constexpr size_t kHashedParents = 37;
constexpr size_t parents_in_layer(size_t layer) { return layer == 0 ? kDrgParents : kParents; }

// The layer of the label that `parent` gives to a node of `layer`. Layers count from 0 here, and from 1 in hashes.
constexpr size_t parent_layer(size_t layer, size_t parent) { return parent < kDrgParents ? layer : layer - 1; }

// What seeds the graph, and goes into the replica id.
Bytes32 porep_id(ProofType type);

class Graph {
 public:
  explicit Graph(ProofType type);

  std::array<uint64_t, kParents> parents(uint64_t node) const;  // the DRG parents first

 private:
  std::array<uint64_t, kDrgParents> drg_parents(uint64_t node) const;
  uint64_t permute(uint64_t edge) const;

  bool is_v1_;
  uint64_t nodes_;
  Bytes32 drg_seed_, feistel_keys_;
};

}  // namespace filprove::filecoin::porep
