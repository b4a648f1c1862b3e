// The challenges follow from comm_r_new, so every leaf must be fixed before any is known to be opened. ρ is constant on
// each of 2^h stripes of the sector; with data and replica constant there too, a stripe takes one hash a level.
#include <utility>

#include "filecoin/snap/snap.hpp"
#include "filecoin/sparse_tree.hpp"
#include "gadgets/poseidon.hpp"

namespace filprove::filecoin::snap {
namespace {

using gadgets::Domain;
using gadgets::poseidon;

enum Label : uint64_t { kSector, kCommC, kOldReplica, kNewData };

// The tree in which every leaf of stripe s is leaf(s).
SparseTree striped_tree(Tree tree, unsigned h, const std::function<Fr(uint64_t)>& leaf, ThreadPool& pool) {
  const unsigned stripe_bits = tree.height - h;
  const unsigned top = stripe_bits / tree.stride();  // the highest level whose nodes each lie within a stripe
  std::vector<std::vector<Fr>> stripes(size_t{1} << h);
  pool.for_each(stripes.size(), [&](size_t s) {
    std::vector<Fr>& levels = stripes[s] = {leaf(s)};
    for (unsigned level = 0; level < top; ++level)
      levels.push_back(tree.parent(std::vector(tree.arity(level), levels.back())));
  });

  auto filler = [=, stripes = std::move(stripes)](unsigned level, uint64_t index) {
    return stripes[index << tree.bits_below(level) >> stripe_bits][level];
  };
  SparseTree::Nodes nodes;
  for (uint64_t i = 0; i < uint64_t{1} << (tree.height - tree.bits_below(top)); ++i) nodes[i] = filler(top, i);
  return {tree, top, std::move(nodes), std::move(filler), pool};
}

Bytes raw(const Fr& value) {
  const Bytes32 bytes = value.le_bytes();
  return {bytes.begin(), bytes.end()};
}

}  // namespace

void make_synthetic(Request& request, ProofType type, const SyntheticOptions& options, ThreadPool& pool) {
  const Shape shape(type.circuit);
  const Noise noise(options.seed);
  const auto r_old_leaf = [&](uint64_t stripe) { return noise[kOldReplica][stripe].field(); };
  const auto d_new_leaf = [&](uint64_t stripe) { return noise[kNewData][stripe].field(); };
  const SparseTree r_old = striped_tree(shape.tree_r, shape.h(), r_old_leaf, pool);
  const SparseTree d_new = striped_tree(shape.tree_d, shape.h(), d_new_leaf, pool);

  const Fr comm_c = noise[kCommC].field();
  const Fr comm_r_old = poseidon(std::array{comm_c, r_old.root()});
  const Fr phi = poseidon(std::array{d_new.root(), comm_r_old}, Domain::randomness);
  const auto r_new_leaf = [&](uint64_t stripe) {
    return r_old_leaf(stripe) + d_new_leaf(stripe) * poseidon(std::array{phi, Fr(stripe)}, Domain::randomness);
  };
  const SparseTree r_new = striped_tree(shape.tree_r, shape.h(), r_new_leaf, pool);
  const Fr comm_r_new = poseidon(std::array{comm_c, r_new.root()});

  request.sector = noise[kSector].number() % 1'000'000;
  request.comm_r_old = raw(comm_r_old);
  request.comm_r_new = raw(comm_r_new);
  request.comm_d_new = raw(d_new.root());
  request.vanilla.resize(type.circuit.partitions());
  pool.for_each(request.vanilla.size(), [&](size_t k) {
    PartitionProof proof{.comm_c = comm_c};
    for (uint64_t i = k << shape.apex_bits; i < (k + 1) << shape.apex_bits; ++i) {
      proof.apex_leaves.push_back(d_new.node(shape.apex_level(), i));
    }
    for (const uint64_t node : challenges(shape, comm_r_new, k)) {
      proof.challenges.push_back({r_old.open(node), d_new.open(node), r_new.open(node)});
    }
    request.vanilla[k] = write_partition_proof(proof, shape);
  });
}

}  // namespace filprove::filecoin::snap
