#include <algorithm>

#include "filecoin/porep/porep.hpp"
#include "gadgets/numbers.hpp"
#include "gadgets/poseidon.hpp"
#include "gadgets/sha256.hpp"
#include "r1cs/usual_bits.hpp"

namespace filprove::filecoin::porep {
namespace {

using namespace gadgets;

using Column = std::array<Num, kMaxLayers>;

struct Head {
  BitRun replica_id;
  Num comm_d, comm_r_last, comm_c;
};

Head head(Builder& b, const C1& c1, const ChallengeProof& first) {
  const BitRun replica_id = unpack(b, alloc_public(b, c1.replica_id));
  const Num comm_d = alloc_public(b, c1.comm_d);
  const Num comm_r = alloc_public(b, c1.comm_r);
  const Num comm_r_last = b.alloc(first.replica.root);
  const Num comm_c = b.alloc(first.own.opening.root);
  b.require(equal(b, comm_r, poseidon(b, std::array{comm_c, comm_r_last})),
            "comm_r is not the hash of comm_c and comm_r_last");
  return {replica_id, comm_d, comm_r_last, comm_c};
}

// The challenged node's index as 64 bits, and as an input.
BitRun alloc_node(Builder& b, uint64_t index) {
  const BitRun node = alloc_bits(b, {index}, 64);
  std::array<Bit, 64> bits;
  for (unsigned i = 0; i < bits.size(); ++i) bits[i] = node[i];
  pack_as_input(b, bits);
  return node;
}

// SHA-256 of 32-byte slots: the replica id; the layer and the node, big-endian; and the parents' labels.
Num label(Builder& b, const BitRun& replica_id, size_t layer, const BitRun& node,
          const std::array<Column, kParents>& parents) {
  std::array<Byte, 32 * (2 + kHashedParents)> message{};
  const auto slot = [&](size_t i) { return std::span(message).subspan(32 * i, 32); };
  write_bytes(replica_id, slot(0));
  slot(1)[3].value = uint8_t(layer + 1);
  write_bytes(node, slot(1).subspan(4, 8));
  std::ranges::reverse(slot(1).subspan(4, 8));

  const size_t distinct = parents_in_layer(layer);
  for (size_t i = 0; i < distinct; ++i) write_bytes(unpack(b, parents[i][parent_layer(layer, i)]), slot(2 + i));
  for (size_t i = distinct; i < kHashedParents; ++i) std::ranges::copy(slot(2 + i % distinct), slot(2 + i).begin());
  return sha256(b, message);
}

// In an empty sector every node of the data's tree equals its sibling. So the path's hashes have the same bits in every
// challenge of every such sector, and those are the circuit's usual bits.
Num open_data(Builder& b, Tree tree, const Num& leaf, const Opening& opening) {
  const r1cs::Position start = b.position();
  const Num root = open_at_input(b, tree, leaf, opening);
  r1cs::note_usual_bits(b, start, [tree](Builder& example, bool last_node) {
    Opening empty{.index = last_node ? (uint64_t{1} << tree.height) - 1 : 0, .path = {Fr{}}};
    while (empty.path.size() < tree.height)
      empty.path.push_back(tree.parent(std::array{empty.path.back(), empty.path.back()}));
    open_at_input(example, tree, {r1cs::Variable::one(), Fr{}}, empty);
  });
  return root;
}

void challenge(Builder& b, const Shape& shape, const Head& head, const ChallengeProof& proof) {
  const auto is_in_tree_c = [&](const Column& column, const Opening& opening) {
    const Num hash = poseidon(b, std::span(column).first(shape.layers));
    return equal(b, open_at_input(b, shape.tree_r, hash, opening), head.comm_c);
  };

  const Num data = b.alloc(proof.data.leaf);
  b.require(equal(b, open_data(b, shape.tree_d, data, proof.data), head.comm_d),
            "the Merkle path of the data does not lead to comm_d");

  std::array<Column, kParents> parents;
  for (size_t i = 0; i < kParents; ++i) {
    const ColumnProof& parent = proof.parents[i];
    for (size_t layer = 0; layer < shape.layers; ++layer) parents[i][layer] = b.alloc(parent.labels[layer]);
    b.require(is_in_tree_c(parents[i], parent.opening),
              "the labels and Merkle path of parent node {} do not lead to comm_c", parent.opening.index);
  }

  const BitRun node = alloc_node(b, proof.data.index);
  Column labels;
  for (size_t layer = 0; layer < shape.layers; ++layer) {
    labels[layer] = label(b, head.replica_id, layer, node, parents);
    b.require(labels[layer].value == proof.own.labels[layer],
              "the label of node {} in layer {} is not the hash of its parents", proof.data.index, layer + 1);
  }

  const Num sealed = add(b, std::array{labels[shape.layers - 1], data});
  b.require(equal(b, open_at_input(b, shape.tree_r, sealed, proof.replica), head.comm_r_last),
            "the Merkle path of the replica does not lead to comm_r_last");
  b.require(is_in_tree_c(labels, proof.own.opening), "the Merkle path of the node's labels does not lead to comm_c");
}

}  // namespace

void synthesize(r1cs::Composer& composer, const C1& c1, size_t partition) {
  const Shape shape(c1.type.circuit);
  const std::vector<ChallengeProof>& proofs = c1.partitions[partition];
  Head shared{};
  composer.once([&](Builder& b) { shared = head(b, c1, proofs[0]); });
  composer.repeat({shape.challenges}, [&](Builder& b, size_t i) { challenge(b, shape, shared, proofs[i]); });
}

void synthesize_blank(r1cs::Composer& composer, CircuitId id) {
  const Shape shape(id);
  const ColumnProof column{std::vector<Fr>(shape.layers), Opening::blank(shape.tree_r)};
  ChallengeProof proof{.data = Opening::blank(shape.tree_d), .replica = column.opening, .own = column};
  proof.parents.fill(column);
  synthesize(composer, {.type = {.circuit = id}, .partitions = {{proof}}}, 0);
}

}  // namespace filprove::filecoin::porep
