// The Merkle trees of a sector, whose leaves are its 32-byte nodes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "gadgets/merkle.hpp"

namespace filprove::filecoin {

using gadgets::Opening;
using gadgets::Tree;

constexpr uint64_t node_count(uint64_t sector_size) { return sector_size / 32; }

// Tree D, over the unsealed data.
constexpr Tree data_tree(uint64_t sector_size) {
  return {Tree::kSha256, unsigned(std::countr_zero(node_count(sector_size)))};
}

// Trees C and R, over the columns of labels and over the replica.
constexpr Tree replica_tree(uint64_t sector_size) { return {Tree::kPoseidon, data_tree(sector_size).height}; }

// A replica's tree is kept in files of at most nine levels. Vanilla proofs list those levels as one path, and each
// level above as a path of its own.
inline unsigned base_levels(Tree tree) {
  return tree.hash == Tree::kSha256 ? tree.levels() : std::min(tree.levels(), 9U);
}

}  // namespace filprove::filecoin
