// SnapDeals: new data is put into a sealed, empty sector as r_new[i] = r_old[i] + d_new[i]·ρ(i), where ρ depends on the
// commitments and on the top h bits of i. A partition checks that at challenged nodes of its own slice of the sector.
//
// It hashes the top of that slice of tree D once, from its "apex" leaves, so that each challenge's SHA-256 path ends
// there.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "filecoin/scheme.hpp"
#include "filecoin/trees.hpp"

namespace filprove::filecoin::snap {

extern const Scheme kScheme;

// A node's index is, from the top: the partition, the apex leaf, and the path below that leaf.
struct Shape {
  explicit Shape(CircuitId id);

  unsigned random_bits() const { return tree_d.height - partition_bits; }
  unsigned apex_level() const { return random_bits() - apex_bits; }
  unsigned h() const { return h_choices[h_choice]; }

  // Challenges are cut from Poseidon digests.
  size_t challenges_per_digest() const { return gadgets::kCapacity / random_bits(); }
  size_t digests() const { return ceil_div(challenges, challenges_per_digest()); }

  Tree tree_d, tree_r;
  unsigned partition_bits, apex_bits;
  size_t challenges;
  std::array<unsigned, 6> h_choices;  // The circuit allows any of these; the chain uses one.
  unsigned h_choice;
};

struct Commitments {
  Fr r_old{}, d_new{}, r_new{};

  static Commitments of(const Statement& statement);
};

struct ChallengeProof {
  Opening r_old, d_new, r_new;
};

struct PartitionProof {
  Fr comm_c{};
  std::vector<Fr> apex_leaves;
  std::vector<ChallengeProof> challenges;

  static PartitionProof blank(const Shape& shape);
};

// challenges.cpp
std::vector<uint64_t> challenges(const Shape& shape, const Fr& comm_r_new, size_t partition);
Fr first_input(const Shape& shape, size_t partition);  // the partition, and above it one bit that chooses h
InputLists public_inputs(const Statement& statement, ProofType type);

// circuit.cpp
void synthesize(r1cs::Composer& composer, const Shape& shape, const Commitments& commitments, size_t partition,
                const PartitionProof& proof);

// format.cpp. Reading fails as a BincodeReader does, and recognises a proof of another size.
PartitionProof read_partition_proof(ByteView bytes, CircuitId id);
Bytes write_partition_proof(const PartitionProof& proof, const Shape& shape);

// task.cpp
std::shared_ptr<const Task> decode(const Request& request, ThreadPool& pool);

// synthetic.cpp
void make_synthetic(Request& request, ProofType type, const SyntheticOptions& options, ThreadPool& pool);

}  // namespace filprove::filecoin::snap
