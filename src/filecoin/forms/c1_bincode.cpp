// A challenge is the openings of tree D and tree R; the node's column, and the lists of its DRG and expander parents'
// columns; a list of labeling proofs, one a layer; and an encoding proof. A column is a 32-bit node, the list of its
// labels, and an opening.
#include "filecoin/forms/c1_bincode.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "filecoin/bincode.hpp"
#include "filecoin/endian.hpp"

namespace filprove::filecoin::porep {
namespace {

// What follows the length of a labeling or encoding proof: the parents' labels, a 32-bit layer and the node.
constexpr size_t kLabelingBytes = 32 * kHashedParents + 4 + 8;

ProofType type_by_shape(BincodeReader in) {
  const uint64_t count = in.number();
  in.take(8 + 4 + 32 + 32);  // a length; and the first opening's shape, root and leaf
  const uint64_t height = in.number();
  const auto size = std::ranges::find(kSectorSizes, height, [](uint64_t bytes) { return data_tree(bytes).height; });
  if (size == kSectorSizes.end()) fail(Fault::input, "has a tree of {} levels, which no sector has", height);
  const ProofType non_interactive = types_of({Kind::porep, *size})[kNonInteractive];
  return count == partitions(non_interactive) ? non_interactive : resolve_type(Kind::porep, {}, *size);
}

ColumnProof read_column(BincodeReader& in, const Shape& shape) {
  in.number(4);
  in.length(shape.layers, "labels of a column");
  std::vector<Fr> labels(shape.layers);
  for (Fr& label : labels) label = in.field();
  return {std::move(labels), in.opening(shape.tree_r)};
}

ChallengeProof read_challenge(BincodeReader& in, const Shape& shape) {
  ChallengeProof proof{
      .data = in.opening(shape.tree_d), .replica = in.opening(shape.tree_r), .own = read_column(in, shape)};
  for (size_t i = 0; i < kParents; ++i) {
    if (i == 0) in.length(kDrgParents, "DRG parents");
    if (i == kDrgParents) in.length(kExpanderParents, "expander parents");
    proof.parents[i] = read_column(in, shape);
  }
  in.length(shape.layers, "labeling proofs");
  for (size_t i = 0; i <= shape.layers; ++i) {
    in.length(kHashedParents, "parents of a label");
    in.take(kLabelingBytes);
  }
  return proof;
}

C1 read_whole(BincodeReader in) {
  C1 c1{.type = type_by_shape(in), .names_its_type = false};
  const Shape shape(c1.type.circuit);
  c1.partitions.resize(partitions(c1.type));
  in.length(c1.partitions.size(), "partitions");
  for (std::vector<ChallengeProof>& partition : c1.partitions) {
    in.length(shape.challenges, "challenges");
    while (partition.size() < shape.challenges) partition.push_back(read_challenge(in, shape));
  }
  for (Fr* value : {&c1.comm_r, &c1.comm_d, &c1.replica_id}) *value = in.field();
  for (Bytes32* value : {&c1.seed, &c1.ticket}) std::ranges::copy(in.take(value->size()), value->begin());
  in.end();
  return c1;
}

template <class Result>
Result read_with(Result (*reader)(BincodeReader), ByteView bytes) {
  try {
    return reader(BincodeReader(bytes));
  } catch (const Error& error) {
    fail(Fault::input, "read as a C1 output in bincode, it {}", error.what());
  }
}

void write_column(BincodeWriter& out, const ColumnProof& column, const Shape& shape) {
  out.number(column.opening.index, 4);
  out.number(column.labels.size());
  for (const Fr& label : column.labels) out.field(label);
  out.opening(shape.tree_r, column.opening);
}

void write_challenge(BincodeWriter& out, const ChallengeProof& proof, const Shape& shape) {
  out.opening(shape.tree_d, proof.data);
  out.opening(shape.tree_r, proof.replica);
  write_column(out, proof.own, shape);
  for (size_t i = 0; i < kParents; ++i) {
    if (i == 0) out.number(kDrgParents);
    if (i == kDrgParents) out.number(kExpanderParents);
    write_column(out, proof.parents[i], shape);
  }
  out.number(shape.layers);
  for (size_t i = 0; i <= shape.layers; ++i) {
    out.number(kHashedParents);
    out.append(Bytes(kLabelingBytes));
  }
}

}  // namespace

// It begins with the number of its partitions, and the number of challenges in the first.
bool is_bincode_c1(ByteView bytes) {
  const auto is_count = [&](size_t word) { return little_endian_word(bytes, word) - 1 < UINT8_MAX; };
  return bytes.size() >= 16 && is_count(0) && is_count(1);
}

ProofType usual_type_of_bincode_c1(ByteView bytes) { return read_with(type_by_shape, bytes); }
C1 read_bincode_c1(ByteView bytes) { return read_with(read_whole, bytes); }

std::vector<ProofType> types_that_fit(const C1& c1) {
  std::vector<ProofType> types = types_of(c1.type.circuit);
  std::erase_if(types, [&](ProofType type) { return partitions(type) != c1.partitions.size(); });
  return types;
}

Bytes write_bincode_c1(const C1& c1) {
  const Shape shape(c1.type.circuit);
  BincodeWriter out;
  out.number(c1.partitions.size());
  for (const std::vector<ChallengeProof>& partition : c1.partitions) {
    out.number(partition.size());
    for (const ChallengeProof& proof : partition) write_challenge(out, proof, shape);
  }
  for (const Fr* value : {&c1.comm_r, &c1.comm_d, &c1.replica_id}) out.field(*value);
  out.append(c1.seed);
  out.append(c1.ticket);
  return out.finish();
}

}  // namespace filprove::filecoin::porep
