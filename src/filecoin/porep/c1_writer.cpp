#include <fmt/ranges.h>

#include <utility>

#include "filecoin/porep/base64.hpp"
#include "filecoin/porep/c1_json.hpp"

namespace filprove::filecoin::porep {
namespace {

// The JSON array of item(0) ... item(count − 1).
template <class Item>
std::string array(size_t count, const Item& item) {
  std::string json = "[";
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) json += ',';
    json += item(i);
  }
  json += ']';
  return json;
}

std::string bytes(const Bytes32& value) {
  return array(value.size(), [&](size_t i) { return std::to_string(value[i]); });
}

std::string field(const Fr& value) { return bytes(value.le_bytes()); }

std::string fields(std::span<const Fr> values) {
  return array(values.size(), [&](size_t i) { return field(values[i]); });
}

std::string opening_json(const Opening& opening, Tree tree) {
  std::span<const Fr> siblings = opening.path;
  const auto path = [&](std::string_view key, unsigned begin, unsigned end) {
    const auto step = [&](size_t i) {
      const size_t count = tree.arity(begin + i) - 1;
      const std::string hashes = fields(std::exchange(siblings, siblings.subspan(count)).first(count));
      return fmt::format(R"({{"hashes":{},"index":{}}})", hashes, tree.digit(opening.index, begin + i));
    };
    return fmt::format(R"(,"{}":{{"path":{}}})", key, array(end - begin, step));
  };

  const unsigned base = base_levels(tree), upper = tree.levels() - base;
  std::string paths = path(upper == 0 ? "path" : kPathKeys[0], 0, base);
  for (unsigned i = 1; i <= upper; ++i) paths += path(kPathKeys[i], base + i - 1, base + i);
  return fmt::format(R"({{"data":{{"{}":{{"root":{},"leaf":{}{}}}}}}})", kOpeningKeys[upper], field(opening.root),
                     field(opening.leaf), paths);
}

std::string column_json(const ColumnProof& column, Tree tree) {
  return fmt::format(R"({{"column":{{"index":{},"rows":{},"_h":null}},"inclusion_proof":{}}})", column.opening.index,
                     fields(column.labels), opening_json(column.opening, tree));
}

std::string labeling_json(const ChallengeProof& proof, size_t layer) {
  const auto parent = [&](size_t i) {
    i %= parents_in_layer(layer);
    return field(proof.parents[i].labels[parent_layer(layer, i)]);
  };
  return fmt::format(R"({{"parents":{},"layer_index":{},"node":{}}})", array(kHashedParents, parent), layer + 1,
                     proof.data.index);
}

std::string challenge_json(const ChallengeProof& proof, const Shape& shape) {
  const auto parents = [&](size_t first, size_t count) {
    return array(count, [&](size_t i) { return column_json(proof.parents[first + i], shape.tree_r); });
  };
  return fmt::format(R"({{"comm_d_proofs":{},"comm_r_last_proof":{},)"
                     R"("replica_column_proofs":{{"c_x":{},"drg_parents":{},"exp_parents":{}}},)"
                     R"("labeling_proofs":{},"encoding_proof":{}}})",
                     opening_json(proof.data, shape.tree_d), opening_json(proof.replica, shape.tree_r),
                     column_json(proof.own, shape.tree_r), parents(0, kDrgParents),
                     parents(kDrgParents, kExpanderParents),
                     array(shape.layers, [&](size_t layer) { return labeling_json(proof, layer); }),
                     labeling_json(proof, shape.layers - 1));
}

}  // namespace

std::string type_name(ProofType type) {
  constexpr std::array kVersions{"V1", "V1_1", "V1_1_Feat_SyntheticPoRep", "V1_2_Feat_NonInteractivePoRep"};
  std::string size = format_size(type.circuit.sector_size);
  std::erase(size, ' ');
  return fmt::format("StackedDrg{}{}", size, kVersions.at(type.version()));
}

std::string proofs_key(CircuitId id) { return type_name({kV1, id}); }

Bytes write_c1(const C1& c1, ThreadPool& pool) {
  const Shape shape(c1.type.circuit);
  std::vector<std::string> partitions(c1.partitions.size());
  pool.for_each(partitions.size(), [&](size_t k) {
    partitions[k] = array(shape.challenges, [&](size_t i) { return challenge_json(c1.partitions[k][i], shape); });
  });
  const std::string bare =
      fmt::format(R"({{"registered_proof":"{}","vanilla_proofs":{{"{}":[{}]}},)"
                  R"("comm_r":{},"comm_d":{},"replica_id":{},"seed":{},"ticket":{}}})",
                  type_name(c1.type), proofs_key(c1.type.circuit), fmt::join(partitions, ","), field(c1.comm_r),
                  field(c1.comm_d), field(c1.replica_id), bytes(c1.seed), bytes(c1.ticket));

  const std::string start =
      fmt::format(R"({{"SectorNum":{},"SectorSize":{},"Phase1Out":")", c1.sector.value(), c1.type.circuit.sector_size);
  Bytes wrapper(start.begin(), start.end());
  wrapper.reserve(start.size() + 4 * ceil_div(bare.size(), 3) + 2);
  append_base64(wrapper, as_bytes(bare), pool);
  wrapper.insert(wrapper.end(), {'"', '}'});
  return wrapper;
}

}  // namespace filprove::filecoin::porep
