// What synthetic sectors are made of: a seeded source of values, and trees that hold only the nodes that get opened.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "base/thread_pool.hpp"
#include "filecoin/trees.hpp"

namespace filprove::filecoin {

// A tree of arbitrary-looking values, reached by labels, so that none depends on the order of work. Not for secrets.
class Noise {
 public:
  explicit Noise(uint64_t seed);
  Noise operator[](uint64_t label) const { return Noise(state_ ^ Noise(label).state_ * 3); }

  uint64_t number() const { return state_; }
  Fr field() const;  // below 2^254

 private:
  uint64_t state_;
};

class SparseTree {
 public:
  using Nodes = std::map<uint64_t, Fr>;  // by their index within a level
  using Filler = std::function<Fr(unsigned level, uint64_t index)>;

  // Hashes `nodes` of `level` up to the root. `filler` gives any node that is neither one of them nor above one.
  SparseTree(Tree tree, unsigned level, Nodes nodes, Filler filler, ThreadPool& pool);

  // A subtree without one of `leaves` is never opened, so its root is just noise. Like the hashes of a real sector,
  // and unlike those of a default leaf, these are all different, which matters to the time that an MSM takes.
  SparseTree(Tree tree, Nodes leaves, Noise noise, ThreadPool& pool);

  Fr node(unsigned level, uint64_t index) const;
  Fr root() const { return node(tree_.levels(), 0); }
  Opening open(uint64_t index) const;

 private:
  Tree tree_;
  std::vector<Nodes> levels_;
  Filler filler_;
};

}  // namespace filprove::filecoin
