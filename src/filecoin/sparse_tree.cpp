#include "filecoin/sparse_tree.hpp"

#include <utility>

#include "gadgets/sha256.hpp"

namespace filprove::filecoin {

// One step of SplitMix64.
Noise::Noise(uint64_t seed) : state_(seed + 0x9e3779b97f4a7c15) {
  state_ = (state_ ^ state_ >> 30) * 0xbf58476d1ce4e5b9;
  state_ = (state_ ^ state_ >> 27) * 0x94d049bb133111eb;
  state_ ^= state_ >> 31;
}

Fr Noise::field() const {
  Fr::Limbs limbs;
  for (size_t i = 0; i < limbs.size(); ++i) limbs[i] = (*this)[i].number();
  return gadgets::truncate_digest(limbs);
}

SparseTree::SparseTree(Tree tree, unsigned level, Nodes nodes, Filler filler, ThreadPool& pool)
    : tree_(tree), levels_(tree.levels() + 1), filler_(std::move(filler)) {
  levels_[level] = std::move(nodes);
  for (; level < tree.levels(); ++level) {
    std::vector<Nodes::iterator> parents;
    for (const auto& [index, value] : levels_[level]) {
      const auto [parent, is_new] = levels_[level + 1].try_emplace(index >> tree.bits(level));
      if (is_new) parents.push_back(parent);
    }
    pool.for_ranges(parents.size(), 16, [&](size_t begin, size_t end) {
      std::vector<Fr> children(tree.arity(level));
      for (size_t i = begin; i < end; ++i) {
        for (size_t j = 0; j < children.size(); ++j) children[j] = node(level, parents[i]->first * children.size() + j);
        parents[i]->second = tree.parent(children);
      }
    });
  }
}

SparseTree::SparseTree(Tree tree, Nodes leaves, Noise noise, ThreadPool& pool)
    : SparseTree(
          tree, 0, std::move(leaves), [noise](unsigned level, uint64_t index) { return noise[level][index].field(); },
          pool) {}

Fr SparseTree::node(unsigned level, uint64_t index) const {
  const auto found = levels_[level].find(index);
  return found != levels_[level].end() ? found->second : filler_(level, index);
}

Opening SparseTree::open(uint64_t index) const {
  Opening opening{.root = root(), .leaf = node(0, index), .index = index};
  for (unsigned level = 0; level < tree_.levels(); ++level) {
    const uint64_t own = index >> tree_.bits_below(level), first = own - tree_.digit(index, level);
    for (uint64_t i = first; i < first + tree_.arity(level); ++i) {
      if (i != own) opening.path.push_back(node(level, i));
    }
  }
  return opening;
}

}  // namespace filprove::filecoin
