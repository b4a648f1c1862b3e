#include <array>
#include <span>

#include "filecoin/snap/snap.hpp"
#include "gadgets/numbers.hpp"
#include "gadgets/poseidon.hpp"
#include "gadgets/sha256.hpp"

namespace filprove::filecoin::snap {
namespace {

using namespace gadgets;

std::vector<Bit> slice(const BitRun& run, size_t first, size_t count) {
  std::vector<Bit> bits;
  bits.reserve(count);
  for (size_t i = first; i < first + count; ++i) bits.push_back(run[i]);
  return bits;
}

// The sections in their order. The members are the variables that later sections use.
class Partition {
 public:
  Partition(const Shape& shape, const PartitionProof& proof) : shape_(shape), proof_(proof) {}

  void synthesize(r1cs::Composer& composer, const Commitments& commitments, size_t partition) {
    composer.once([&](Builder& b) {
      public_values(b, commitments, partition);
      private_values(b);
    });
    const Num apex_root = hash_apex(composer);
    composer.once([&](Builder& b) {
      const Num root = climb(b, {Tree::kSha256, shape_.partition_bits}, apex_root, partition_bits_, partition_path_);
      b.require(equal(b, root, comm_d_new_), "the apex leaves do not lead to comm_d_new");
      derive_challenges(b);
    });

    const auto own_imports = [&](size_t i) {
      std::vector<Variable> variables;
      for (const Bit bit : challenges_[i]) variables.push_back(bit.variable);
      return variables;
    };
    composer.repeat({.count = shape_.challenges, .own_imports = own_imports},
                    [&](Builder& b, size_t i) { challenge(b, challenges_[i], proof_.challenges[i]); });
  }

 private:
  void public_values(Builder& b, const Commitments& commitments, size_t partition) {
    const Num packed = alloc_public(b, first_input(shape_, partition));
    const BitRun bits = unpack_low(b, packed, shape_.partition_bits + shape_.h_choices.size());
    partition_bits_ = slice(bits, 0, shape_.partition_bits);
    h_select_ = slice(bits, shape_.partition_bits, shape_.h_choices.size());
    partition_ = pack(b, partition_bits_);

    comm_r_old_ = alloc_public(b, commitments.r_old);
    comm_d_new_ = alloc_public(b, commitments.d_new);
    comm_r_new_ = alloc_public(b, commitments.r_new);
    phi_ = poseidon(b, std::array{comm_d_new_, comm_r_old_}, Domain::randomness);
  }

  void private_values(Builder& b) {
    const ChallengeProof& first = proof_.challenges[0];
    const Num comm_c = b.alloc(proof_.comm_c);
    root_r_old_ = b.alloc(first.r_old.root);
    root_r_new_ = b.alloc(first.r_new.root);
    apex_leaves_ = alloc_all(b, proof_.apex_leaves);
    partition_path_ = alloc_all(b, std::span(first.d_new.path).last(shape_.partition_bits));

    b.require(equal(b, poseidon(b, std::array{comm_c, root_r_old_}), comm_r_old_), "its roots do not give comm_r_old");
    b.require(equal(b, poseidon(b, std::array{comm_c, root_r_new_}), comm_r_new_), "its roots do not give comm_r_new");
  }

  // Each level is copies of one hash, so that these 6 M rows take little memory and are computed in parallel.
  Num hash_apex(r1cs::Composer& composer) const {
    std::vector<Num> level = apex_leaves_;
    while (level.size() > 1) {
      const auto children = [&](size_t i) { return std::vector{level[2 * i].variable, level[2 * i + 1].variable}; };
      level = composer.map({.count = level.size() / 2, .own_imports = children},
                           [&](Builder& b, size_t i) { return sha256(b, level[2 * i], level[2 * i + 1]); });
    }
    return level[0];
  }

  void derive_challenges(Builder& b) {
    const Fr digests(shape_.digests());
    for (size_t j = 0; j < shape_.digests(); ++j) {
      const Num index = b.alloc(partition_.value * digests + Fr(j));
      b.enforce([&] { return Row{partition_ * digests + Fr(j), Fr::one(), index}; });
      const BitRun digest = unpack_low(b, poseidon(b, std::array{comm_r_new_, index}, Domain::randomness), Fr::kBits);

      for (size_t i = 0; i < shape_.challenges_per_digest() && challenges_.size() < shape_.challenges; ++i) {
        std::vector<Bit>& node =
            challenges_.emplace_back(slice(digest, i * shape_.random_bits(), shape_.random_bits()));
        node.insert(node.end(), partition_bits_.begin(), partition_bits_.end());
      }
    }
  }

  Num rho(Builder& b, std::span<const Bit> node) const {
    std::array<Num, std::tuple_size_v<decltype(Shape::h_choices)>> tops;  // all zero but the chosen one
    for (size_t i = 0; i < tops.size(); ++i)
      tops[i] = multiply(b, pack(b, node.last(shape_.h_choices[i])), h_select_[i]);
    return poseidon(b, std::array{phi_, add(b, tops)}, Domain::randomness);
  }

  void challenge(Builder& b, std::span<const Bit> node, const ChallengeProof& proof) const {
    const Num factor = rho(b, node);
    const Num r_old = b.alloc(proof.r_old.leaf);
    const Num d_new = b.alloc(proof.d_new.leaf);
    const Num r_new = add(b, std::array{r_old, multiply(b, d_new, factor)});
    b.require(r_new.value == proof.r_new.leaf, "the new replica's node does not encode the new data");

    b.require(equal(b, climb(b, shape_.tree_r, r_old, node, alloc_all(b, proof.r_old.path)), root_r_old_),
              "the Merkle path of the old replica does not lead to its root");
    b.require(equal(b, climb(b, shape_.tree_r, r_new, node, alloc_all(b, proof.r_new.path)), root_r_new_),
              "the Merkle path of the new replica does not lead to its root");

    const Tree below_apex{Tree::kSha256, shape_.apex_level()};
    const Num apex_leaf = select(b, node.subspan(below_apex.height, shape_.apex_bits), apex_leaves_);
    const std::vector<Num> path = alloc_all(b, std::span(proof.d_new.path).first(below_apex.height));
    b.require(equal(b, climb(b, below_apex, d_new, node, path), apex_leaf),
              "the Merkle path of the new data does not lead to its apex leaf");
  }

  const Shape& shape_;
  const PartitionProof& proof_;
  Num partition_{}, comm_r_old_{}, comm_d_new_{}, comm_r_new_{}, phi_{}, root_r_old_{}, root_r_new_{};
  std::vector<Bit> partition_bits_, h_select_;
  std::vector<Num> apex_leaves_, partition_path_;
  std::vector<std::vector<Bit>> challenges_;
};

}  // namespace

void synthesize(r1cs::Composer& composer, const Shape& shape, const Commitments& commitments, size_t partition,
                const PartitionProof& proof) {
  Partition(shape, proof).synthesize(composer, commitments, partition);
}

}  // namespace filprove::filecoin::snap
