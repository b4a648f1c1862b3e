#include "filecoin/porep/graph.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/hash.hpp"
#include "filecoin/endian.hpp"
#include "filecoin/porep/chacha.hpp"
#include "filecoin/trees.hpp"

namespace filprove::filecoin::porep {

Bytes32 porep_id(ProofType type) {
  Bytes32 id{};
  std::ranges::copy(little_endian(type.number), id.begin());
  return id;
}

Graph::Graph(ProofType type)
    : is_v1_(type.version() == kV1),
      nodes_(node_count(type.circuit.sector_size)),
      drg_seed_(sha256({as_bytes("Filecoin_DRSample"), porep_id(type)})),
      feistel_keys_(sha256({as_bytes("Filecoin_Feistel"), porep_id(type)})) {}

std::array<uint64_t, kParents> Graph::parents(uint64_t node) const {
  std::array<uint64_t, kParents> all;
  std::ranges::copy(drg_parents(node), all.begin());
  for (size_t i = 0; i < kExpanderParents; ++i) {
    const uint64_t edge = permute(node * kExpanderParents + i);
    all[kDrgParents + i] = (is_v1_ ? uint32_t(edge) : edge) / kExpanderParents;  // V1 loses the top bits.
  }
  return all;
}

// The node before, and five by bucket sampling: in a graph with five nodes for each of ours, draw a power of two, and
// then a distance between it and its half. V1 lists the node before last, and later versions first.
std::array<uint64_t, kDrgParents> Graph::drg_parents(uint64_t node) const {
  constexpr size_t kSampled = kDrgParents - 1;
  std::array<uint64_t, kDrgParents> parents{};
  if (node < 2) return parents;

  ChaCha stream{.rounds = 8, .key = drg_seed_};
  std::ranges::copy(little_endian(uint32_t(node)), stream.key.end() - 4);
  const Bytes draws = stream.read(0, 16 * kSampled);

  parents.fill(node - 1);
  const uint64_t position = node * kSampled;
  const uint64_t buckets = std::bit_width(position - 1);
  for (size_t i = 0; i < kSampled; ++i) {
    const uint64_t longest = std::min(position, uint64_t{2} << (little_endian_word(draws, 2 * i) % buckets));
    const uint64_t shortest = std::max<uint64_t>(2, longest / 2);
    const uint64_t distance = shortest + little_endian_word(draws, 2 * i + 1) % (longest - shortest + 1);
    parents[is_v1_ ? i : i + 1] = (position - distance) / kSampled;
  }
  return parents;
}

// A permutation of the expander's edges: three Feistel rounds over BLAKE2b, again and again until the result is an
// edge.
uint64_t Graph::permute(uint64_t edge) const {
  const uint64_t edges = nodes_ * kExpanderParents;
  const unsigned half = std::bit_width(edges) / 2;
  const uint64_t mask = (uint64_t{1} << half) - 1;
  do {
    uint64_t left = edge >> half, right = edge & mask;
    for (size_t round = 0; round < 3; ++round) {
      const uint64_t key = little_endian_word(feistel_keys_, round);
      const Bytes digest = Hasher::blake2b512().update(big_endian(right)).update(big_endian(key)).finish();
      left = std::exchange(right, left ^ (__builtin_bswap64(little_endian_word(digest)) & mask));
    }
    edge = left << half | right;
  } while (edge >= edges);
  return edge;
}

}  // namespace filprove::filecoin::porep
