#include "gadgets/merkle.hpp"

#include <array>

#include "gadgets/numbers.hpp"
#include "gadgets/poseidon.hpp"
#include "gadgets/sha256.hpp"

namespace filprove::gadgets {
namespace {

constexpr size_t kMaxArity = 8;

// Puts x among its siblings s at the place that the bits i name. Place p holds s[p − 1] if i < p, x if i = p, and s[p]
// if i > p; each is a short decision tree on the bits.
std::array<Num, 8> insert_among_eight(Builder& b, const Num& x, std::span<const Bit> i, std::span<const Num> s) {
  const Bit low_is_0 = bit_and(b, !i[0], !i[1]);
  const Bit low_is_3 = bit_and(b, i[0], i[1]);
  return {
      pick(b, i[2], s[0], pick(b, low_is_0, x, s[0])),
      pick(b, i[2], s[1], pick(b, i[1], s[1], pick(b, i[0], x, s[0]))),
      pick(b, i[2], s[2], pick(b, i[1], pick(b, i[0], s[2], x), s[1])),
      pick(b, i[2], s[3], pick(b, low_is_3, x, s[2])),
      pick(b, i[2], pick(b, low_is_0, x, s[4]), s[3]),
      pick(b, i[2], pick(b, i[1], s[5], pick(b, i[0], x, s[4])), s[4]),
      pick(b, i[2], pick(b, i[1], pick(b, i[0], s[6], x), s[5]), s[5]),
      pick(b, i[2], pick(b, low_is_3, x, s[6]), s[6]),
  };
}

Num parent(Builder& b, Tree tree, const Num& node, std::span<const Bit> place, std::span<const Num> siblings) {
  if (place.size() == 3) return poseidon(b, insert_among_eight(b, node, place, siblings));
  const std::array pair{pick(b, place[0], siblings[0], node), pick(b, place[0], node, siblings[0])};
  return tree.hash == Tree::kSha256 ? sha256(b, pair[0], pair[1]) : poseidon(b, pair);
}

}  // namespace

size_t Tree::path_size() const {
  size_t size = 0;
  for (unsigned level = 0; level < levels(); ++level) size += arity(level) - 1;
  return size;
}

Fr Tree::parent(std::span<const Fr> children) const {
  return hash == kSha256 ? sha256_to_field({children[0].le_bytes(), children[1].le_bytes()}) : poseidon(children);
}

Fr path_root(Tree tree, const Opening& opening) {
  Fr node = opening.leaf;
  auto sibling = opening.path.begin();
  for (unsigned level = 0; level < tree.levels(); ++level) {
    std::array<Fr, kMaxArity> children;
    for (size_t i = 0; i < tree.arity(level); ++i)
      children[i] = i == tree.digit(opening.index, level) ? node : *sibling++;
    node = tree.parent(std::span(children).first(tree.arity(level)));
  }
  return node;
}

Num open_at_input(Builder& b, Tree tree, const Num& leaf, const Opening& opening) {
  std::array<Bit, 64> index;
  Num node = leaf;
  auto sibling = opening.path.begin();
  for (unsigned level = 0; level < tree.levels(); ++level) {
    const std::span place = std::span(index).subspan(tree.bits_below(level), tree.bits(level));
    const BitRun digit = alloc_bits(b, {tree.digit(opening.index, level)}, place.size());
    for (unsigned i = 0; i < place.size(); ++i) place[i] = digit[i];

    std::array<Num, kMaxArity - 1> siblings;
    for (size_t i = 0; i + 1 < tree.arity(level); ++i) siblings[i] = b.alloc(*sibling++);
    node = parent(b, tree, node, place, siblings);
  }
  pack_as_input(b, std::span(index).first(tree.height));
  return node;
}

Num climb(Builder& b, Tree tree, const Num& leaf, std::span<const Bit> index, std::span<const Num> path) {
  Num node = leaf;
  for (unsigned level = 0; level < tree.levels(); ++level) {
    node = parent(b, tree, node, index.subspan(tree.bits_below(level), tree.bits(level)), path);
    path = path.subspan(tree.arity(level) - 1);
  }
  return node;
}

}  // namespace filprove::gadgets
