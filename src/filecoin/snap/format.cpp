// A partition's vanilla proof: comm_c, the list of apex leaves, and the list of challenges, three openings each.
#include <map>

#include "base/error.hpp"
#include "filecoin/bincode.hpp"
#include "filecoin/endian.hpp"
#include "filecoin/snap/snap.hpp"

namespace filprove::filecoin::snap {
namespace {

constexpr uint64_t kMostApexLeaves = 128;

// All proofs for one sector size have one length, and those for no two sizes have the same.
const std::map<size_t, uint64_t>& sector_sizes_by_length() {
  static const auto table = [] {
    std::map<size_t, uint64_t> lengths;
    for (const uint64_t size : kSectorSizes) {
      const Shape shape({Kind::snap, size});
      lengths[write_partition_proof(PartitionProof::blank(shape), shape).size()] = size;
    }
    return lengths;
  }();
  return table;
}

PartitionProof read(BincodeReader in, const Shape& shape) {
  PartitionProof proof{.comm_c = in.field(), .apex_leaves = std::vector<Fr>(size_t{1} << shape.apex_bits)};
  in.length(proof.apex_leaves.size(), "apex leaves");
  for (Fr& leaf : proof.apex_leaves) leaf = in.field();
  in.length(shape.challenges, "challenges");
  for (size_t i = 0; i < shape.challenges; ++i) {
    proof.challenges.push_back({in.opening(shape.tree_r), in.opening(shape.tree_d), in.opening(shape.tree_r)});
  }
  in.end();
  return proof;
}

}  // namespace

PartitionProof PartitionProof::blank(const Shape& shape) {
  const ChallengeProof challenge{Opening::blank(shape.tree_r), Opening::blank(shape.tree_d),
                                 Opening::blank(shape.tree_r)};
  return {.apex_leaves = std::vector<Fr>(size_t{1} << shape.apex_bits),
          .challenges = std::vector(shape.challenges, challenge)};
}

PartitionProof read_partition_proof(ByteView bytes, CircuitId id) {
  try {
    return read(BincodeReader(bytes), Shape(id));
  } catch (const Error&) {
    if (const auto other = sector_sizes_by_length().find(bytes.size()); other != sector_sizes_by_length().end()) {
      if (other->second == id.sector_size) throw;
      fail(Fault::input, "was made for {} sectors, not {}", format_size(other->second), format_size(id.sector_size));
    }
    if (bytes.size() >= 40 && little_endian_word(bytes, 4) > kMostApexLeaves) {
      fail(Fault::input, "is not a SnapDeals vanilla proof in raw bincode");
    }
    throw;
  }
}

Bytes write_partition_proof(const PartitionProof& proof, const Shape& shape) {
  BincodeWriter out;
  out.field(proof.comm_c);
  out.number(proof.apex_leaves.size());
  for (const Fr& leaf : proof.apex_leaves) out.field(leaf);
  out.number(proof.challenges.size());
  for (const ChallengeProof& challenge : proof.challenges) {
    out.opening(shape.tree_r, challenge.r_old);
    out.opening(shape.tree_d, challenge.d_new);
    out.opening(shape.tree_r, challenge.r_new);
  }
  return out.finish();
}

}  // namespace filprove::filecoin::snap
