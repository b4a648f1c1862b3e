// The challenges follow from the replica id and so from comm_d, which must be fixed first: all nodes that hold data
// have one value. Trees C and R come last, around the nodes that get opened; or over all nodes, where the challenges
// follow from their roots.
#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "filecoin/endian.hpp"
#include "filecoin/porep/c1_json.hpp"
#include "filecoin/sparse_tree.hpp"
#include "gadgets/poseidon.hpp"
#include "gadgets/sha256.hpp"

namespace filprove::filecoin::porep {
namespace {

constexpr uint64_t kLargestSealedWhole = 8 * kMiB;  // It takes seconds, and 512 MiB would take 64 times as long.

enum Label : uint64_t { kSector, kTicket, kSeed, kData, kLabels, kTreeC, kTreeR };

using ParentsByNode = std::map<uint64_t, std::array<uint64_t, kParents>>;
using Columns = std::map<uint64_t, std::vector<Fr>>;

// Only the nodes above the first zero have both kinds of leaf below them.
SparseTree data_tree(Tree tree, const Fr& leaf, unsigned fill_percent, ThreadPool& pool) {
  const auto uniform_levels = [&](const Fr& value) {
    std::vector levels{value};
    while (levels.size() <= tree.levels()) levels.push_back(tree.parent(std::array{levels.back(), levels.back()}));
    return levels;
  };
  const uint64_t filled = (uint64_t{fill_percent} << tree.height) / 100;
  const auto filler = [filled, data = uniform_levels(leaf), zeros = uniform_levels(Fr{})](unsigned level,
                                                                                          uint64_t index) {
    return index << level < filled ? data[level] : zeros[level];
  };
  return {tree, 0, fill_percent < 100 ? SparseTree::Nodes{{filled, Fr{}}} : SparseTree::Nodes{}, filler, pool};
}

// Noise for the parents, and true labels for the challenged nodes. In the order of sealing, as one may be both.
Columns label_columns(const ParentsByNode& challenged, const Fr& replica_id, size_t layers, Noise noise) {
  Columns columns;
  for (size_t layer = 0; layer < layers; ++layer) {
    for (const auto& [node, parents] : challenged) {
      for (const uint64_t parent : parents) {
        std::vector<Fr>& column = columns[parent];
        while (column.size() < layers) column.push_back(noise[parent][column.size()].field());
      }
      Bytes labels;
      for (size_t i = 0; i < kHashedParents; ++i) {
        const size_t parent = i % parents_in_layer(layer);
        const Bytes32 label = columns[parents[parent]][parent_layer(layer, parent)].le_bytes();
        labels.insert(labels.end(), label.begin(), label.end());
      }
      columns[node].resize(layers);
      columns[node][layer] = gadgets::sha256_to_field({replica_id.le_bytes(), big_endian(uint32_t(layer + 1)),
                                                       big_endian(node), std::array<uint8_t, 20>{}, labels});
    }
  }
  return columns;
}

std::vector<uint64_t> all_challenges(const Statement& statement, ProofType type) {
  std::vector<uint64_t> nodes;
  for (size_t k = 0; k < partitions(type); ++k)
    std::ranges::copy(challenges(statement, type, k), std::back_inserter(nodes));
  return nodes;
}

// Those that are challenged, or may be once comm_r is known.
std::vector<uint64_t> nodes_to_label(const Statement& statement, ProofType type) {
  if (!is_non_interactive(type) || statement.is_mock_up) return all_challenges(statement, type);
  std::vector<uint64_t> nodes(node_count(type.circuit.sector_size) - 1);
  std::iota(nodes.begin(), nodes.end(), 1);
  return nodes;
}

// Fills in comm_r and the proofs.
void seal(C1& c1, Statement statement, const SparseTree& tree_d, Noise noise, ThreadPool& pool) {
  std::vector<uint64_t> nodes = nodes_to_label(statement, c1.type);
  const Shape shape(c1.type.circuit);
  const Graph graph(c1.type);
  ParentsByNode challenged;
  for (const uint64_t node : nodes) challenged[node] = graph.parents(node);
  const Columns columns = label_columns(challenged, c1.replica_id, shape.layers, noise[kLabels]);

  SparseTree::Nodes hashes, replica;
  for (const auto& [node, column] : columns) hashes[node] = gadgets::poseidon(column);
  for (const uint64_t node : nodes) replica[node] = columns.at(node).back() + tree_d.node(0, node);
  const SparseTree tree_c(shape.tree_r, std::move(hashes), noise[kTreeC], pool);
  const SparseTree tree_r(shape.tree_r, std::move(replica), noise[kTreeR], pool);
  c1.comm_r = gadgets::poseidon(std::array{tree_c.root(), tree_r.root()});
  statement.sectors[0].comm_r = c1.comm_r.le_bytes();
  nodes = all_challenges(statement, c1.type);

  const auto open_column = [&](uint64_t node) { return ColumnProof{columns.at(node), tree_c.open(node)}; };
  c1.partitions.resize(partitions(c1.type));
  for (size_t i = 0; i < nodes.size(); ++i) {
    ChallengeProof proof{.data = tree_d.open(nodes[i]), .replica = tree_r.open(nodes[i]), .own = open_column(nodes[i])};
    std::ranges::transform(challenged.at(nodes[i]), proof.parents.begin(), open_column);
    c1.partitions[i / shape.challenges].push_back(std::move(proof));
  }
}

}  // namespace

void make_synthetic(Request& request, ProofType type, const SyntheticOptions& options, ThreadPool& pool) {
  if (type.version() == kSynthetic) {
    fail(Fault::usage, "the challenges of {} follow from comm_r, so only sealing can make its input", type_name(type));
  }
  const Noise noise(options.seed);
  const SparseTree tree_d = data_tree(Shape(type.circuit).tree_d, noise[kData].field(), options.fill_percent, pool);
  request.sector = noise[kSector].number() % 1'000'000;
  request.is_mock_up = is_non_interactive(type) && type.circuit.sector_size > kLargestSealedWhole;

  Statement statement = begin_statement(request, type);
  statement.sectors = {{.number = *request.sector}};
  statement.comm_d = tree_d.root().le_bytes();
  statement.ticket = noise[kTicket].field().le_bytes();
  statement.seed = noise[kSeed].field().le_bytes();
  statement.is_mock_up = request.is_mock_up;

  C1 c1{.type = type,
        .sector = request.sector,
        .replica_id = replica_id(statement, type),
        .comm_d = tree_d.root(),
        .ticket = statement.ticket,
        .seed = statement.seed};
  seal(c1, statement, tree_d, noise, pool);
  request.vanilla.push_back(write_c1(c1, pool));
}

}  // namespace filprove::filecoin::porep
