// Merkle paths. A path lists, from the leaf up, each node's siblings in their order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gadgets/bits.hpp"

namespace filprove::gadgets {

// A tree of 2^height leaves. Level 0 is the leaves, and level levels() the root.
struct Tree {
  enum Hash {
    kSha256,    // binary
    kPoseidon,  // eight children a node, but two at the root if the height is 1 modulo 3; it is never 2 modulo 3
  };

  Hash hash;
  unsigned height;

  unsigned stride() const { return hash == kSha256 ? 1 : 3; }
  unsigned levels() const { return (height + stride() - 1) / stride(); }

  // A node of `level` is above 2^bits_below(level) leaves, and is one of 2^bits(level) children of its parent.
  unsigned bits_below(unsigned level) const { return std::min(level * stride(), height); }
  unsigned bits(unsigned level) const { return bits_below(level + 1) - bits_below(level); }
  size_t arity(unsigned level) const { return size_t{1} << bits(level); }

  // Which child of its parent, at `level`, is above the leaf `index`.
  size_t digit(uint64_t index, unsigned level) const { return index >> bits_below(level) & (arity(level) - 1); }

  size_t path_size() const;
  Fr parent(std::span<const Fr> children) const;
};

struct Opening {
  Fr root{}, leaf{};  // as the opening states them
  uint64_t index = 0;
  std::vector<Fr> path;

  static Opening blank(Tree tree) { return {.path = std::vector<Fr>(tree.path_size())}; }
};

// The root that an opening's leaf and path lead to, outside a circuit.
Fr path_root(Tree tree, const Opening& opening);

// The root above `leaf`. It allocates the opening's index bits and siblings level by level, and makes the index an
// input.
Num open_at_input(Builder& b, Tree tree, const Num& leaf, const Opening& opening);

// The same, from variables that exist already.
Num climb(Builder& b, Tree tree, const Num& leaf, std::span<const Bit> index, std::span<const Num> path);

}  // namespace filprove::gadgets
