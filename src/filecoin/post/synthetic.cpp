#include <array>

#include "base/error.hpp"
#include "filecoin/post/post.hpp"
#include "filecoin/sparse_tree.hpp"
#include "gadgets/poseidon.hpp"

namespace filprove::filecoin::post {
namespace {

enum Label : uint64_t { kRandomness, kFirstNumber, kSectors, kLeaves, kTree, kCommC };

SectorProof make_sector(Tree tree, uint64_t number, const std::vector<uint64_t>& challenged, Noise noise,
                        ThreadPool& pool) {
  SparseTree::Nodes leaves;
  for (const uint64_t leaf : challenged) leaves[leaf] = noise[kLeaves][leaf].field();
  const SparseTree replica(tree, std::move(leaves), noise[kTree], pool);

  SectorProof sector{.number = number, .comm_c = noise[kCommC].field(), .comm_r_last = replica.root()};
  sector.comm_r = gadgets::poseidon(std::array{sector.comm_c, sector.comm_r_last});
  for (const uint64_t leaf : challenged) sector.openings.push_back(replica.open(leaf));
  return sector;
}

}  // namespace

void make_synthetic(Request& request, ProofType type, const SyntheticOptions& options, ThreadPool& pool) {
  const Shape shape(type.circuit);
  const size_t count = options.sectors.value_or(shape.max_sectors);
  if (count == 0 || count > shape.max_sectors) {
    fail(Fault::usage, "{} takes 1 to {} sectors, not {}", type.circuit.name(), shape.max_sectors, count);
  }

  const Noise noise(options.seed);
  const Bytes32 randomness = noise[kRandomness].field().le_bytes();
  request.randomness.assign(randomness.begin(), randomness.end());
  request.partition_index = options.partition_index;
  request.vanilla.resize(count);
  pool.for_each(count, [&](size_t i) {
    const uint64_t position = first_position(type.circuit, options.partition_index) + i;
    const uint64_t number = noise[kFirstNumber].number() % 1'000'000 + position;
    const std::vector<uint64_t> leaves = challenges(type, randomness, number, position);
    request.vanilla[i] =
        write_sector_proof(make_sector(shape.tree, number, leaves, noise[kSectors][number], pool), shape);
  });
}

}  // namespace filprove::filecoin::post
