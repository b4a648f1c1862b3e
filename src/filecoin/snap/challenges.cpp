#include <bit>

#include "filecoin/snap/snap.hpp"
#include "gadgets/poseidon.hpp"

namespace filprove::filecoin::snap {

Shape::Shape(CircuitId id)
    : tree_d(data_tree(id.sector_size)),
      tree_r(replica_tree(id.sector_size)),
      partition_bits(std::countr_zero(id.partitions())),
      apex_bits(7),
      challenges(id.sector_size <= 8 * kMiB ? 10 : 86),
      h_choices{7, 8, 9, 10, 11, 12},
      h_choice(3) {
  if (id.sector_size == 2 * kKiB) {
    apex_bits = 3;
    h_choices.fill(1);
    h_choice = 0;
  }
}

Commitments Commitments::of(const Statement& statement) {
  return {require_field_element(statement.comm_r_old, "comm_r_old"),
          require_field_element(statement.comm_d_new, "comm_d_new"),
          require_field_element(statement.comm_r_new, "comm_r_new")};
}

std::vector<uint64_t> challenges(const Shape& shape, const Fr& comm_r_new, size_t partition) {
  std::vector<uint64_t> nodes(shape.challenges, partition << shape.random_bits());
  Fr::Limbs digest{};
  for (size_t i = 0; i < nodes.size(); ++i) {
    const size_t place = i % shape.challenges_per_digest();
    if (place == 0) {
      const Fr index(partition * shape.digests() + i / shape.challenges_per_digest());
      digest = gadgets::poseidon(std::array{comm_r_new, index}, gadgets::Domain::randomness).limbs();
    }
    for (size_t bit = 0, from = place * shape.random_bits(); bit < shape.random_bits(); ++bit, ++from) {
      nodes[i] |= (digest[from / 64] >> (from % 64) & 1) << bit;
    }
  }
  return nodes;
}

Fr first_input(const Shape& shape, size_t partition) {
  return Fr(partition | uint64_t{1} << (shape.partition_bits + shape.h_choice));
}

InputLists public_inputs(const Statement& statement, ProofType type) {
  const Commitments commitments = Commitments::of(statement);
  InputLists partitions;
  for (size_t k = 0; k < type.circuit.partitions(); ++k) {
    partitions.push_back(
        {first_input(Shape(type.circuit), k), commitments.r_old, commitments.d_new, commitments.r_new});
  }
  return partitions;
}

}  // namespace filprove::filecoin::snap
