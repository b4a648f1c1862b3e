#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "filecoin/base64.hpp"
#include "filecoin/porep/c1_json.hpp"

namespace filprove::filecoin::porep {
namespace {

// A 32 GiB C1 output has ten million numbers, so all is appended to one text.
class Writer {
 public:
  explicit Writer(const C1& c1) : shape_(c1.type.circuit) {
    text(fmt::format(R"({{"registered_proof":"{}","vanilla_proofs":{{"{}":)", type_name(c1.type),
                     proofs_key(c1.type.circuit)));
    array(c1.partitions.size(),
          [&](size_t k) { array(shape_.challenges, [&](size_t i) { challenge(c1.partitions[k][i]); }); });
    text(R"(},"comm_r":)").field(c1.comm_r).text(R"(,"comm_d":)").field(c1.comm_d);
    text(R"(,"replica_id":)").field(c1.replica_id);
    text(R"(,"seed":)").bytes(c1.seed).text(R"(,"ticket":)").bytes(c1.ticket).text("}");
  }

  Bytes finish() { return std::move(out_); }

 private:
  Writer& text(std::string_view letters) {
    out_.insert(out_.end(), as_bytes(letters).begin(), as_bytes(letters).end());
    return *this;
  }

  Writer& number(uint64_t value) { return text(std::to_string(value)); }

  // Of what item(0) ... item(count − 1) append.
  template <class Item>
  Writer& array(size_t count, const Item& item) {
    text("[");
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) text(",");
      item(i);
    }
    return text("]");
  }

  Writer& bytes(const Bytes32& value) {
    std::array<char, 4 * sizeof(Bytes32)> letters;
    char* end = letters.data();
    for (const uint8_t byte : value) {
      *end++ = ',';
      end = std::to_chars(end, end + 3, byte).ptr;
    }
    letters[0] = '[';
    return text({letters.data(), end}).text("]");
  }

  Writer& field(const Fr& value) { return bytes(value.le_bytes()); }

  Writer& fields(std::span<const Fr> values) {
    return array(values.size(), [&](size_t i) { field(values[i]); });
  }

  Writer& opening(const Opening& proof, Tree tree) {
    std::span<const Fr> siblings = proof.path;
    const auto path = [&](std::string_view key, unsigned begin, unsigned end) {
      const auto step = [&](size_t i) {
        const size_t count = tree.arity(begin + i) - 1;
        text(R"({"hashes":)").fields(std::exchange(siblings, siblings.subspan(count)).first(count));
        text(R"(,"index":)").number(tree.digit(proof.index, begin + i)).text("}");
      };
      text(",\"").text(key).text(R"(":{"path":)").array(end - begin, step).text("}");
    };

    const unsigned base = base_levels(tree), upper = tree.levels() - base;
    text(R"({"data":{")").text(kOpeningKeys[upper]);
    text(R"(":{"root":)").field(proof.root).text(R"(,"leaf":)").field(proof.leaf);
    path(upper == 0 ? "path" : kPathKeys[0], 0, base);
    for (unsigned i = 1; i <= upper; ++i) path(kPathKeys[i], base + i - 1, base + i);
    return text("}}}");
  }

  Writer& column(const ColumnProof& proof) {
    text(R"({"column":{"index":)").number(proof.opening.index).text(R"(,"rows":)").fields(proof.labels);
    return text(R"(,"_h":null},"inclusion_proof":)").opening(proof.opening, shape_.tree_r).text("}");
  }

  Writer& labeling(const ChallengeProof& proof, size_t layer) {
    const auto parent = [&](size_t i) {
      i %= parents_in_layer(layer);
      field(proof.parents[i].labels[parent_layer(layer, i)]);
    };
    text(R"({"parents":)").array(kHashedParents, parent);
    return text(R"(,"layer_index":)").number(layer + 1).text(R"(,"node":)").number(proof.data.index).text("}");
  }

  void challenge(const ChallengeProof& proof) {
    text(R"({"comm_d_proofs":)").opening(proof.data, shape_.tree_d);
    text(R"(,"comm_r_last_proof":)").opening(proof.replica, shape_.tree_r);
    text(R"(,"replica_column_proofs":{"c_x":)").column(proof.own);
    text(R"(,"drg_parents":)").array(kDrgParents, [&](size_t i) { column(proof.parents[i]); });
    text(R"(,"exp_parents":)").array(kExpanderParents, [&](size_t i) { column(proof.parents[kDrgParents + i]); });
    text(R"(},"labeling_proofs":)").array(shape_.layers, [&](size_t layer) { labeling(proof, layer); });
    text(R"(,"encoding_proof":)").labeling(proof, shape_.layers - 1).text("}");
  }

  Shape shape_;
  Bytes out_;
};

}  // namespace

std::string type_name(ProofType type) {
  constexpr std::array kVersions{"V1", "V1_1", "V1_1_Feat_SyntheticPoRep", "V1_2_Feat_NonInteractivePoRep"};
  std::string size = format_size(type.circuit.sector_size);
  std::erase(size, ' ');
  return fmt::format("StackedDrg{}{}", size, kVersions.at(type.version()));
}

std::string proofs_key(CircuitId id) { return type_name({kV1, id}); }

Bytes write_bare_c1(const C1& c1) { return Writer(c1).finish(); }

Bytes wrap_c1(ByteView bare, uint64_t sector, uint64_t sector_size, ThreadPool& pool) {
  const std::string start = fmt::format(R"({{"SectorNum":{},"SectorSize":{},"Phase1Out":")", sector, sector_size);
  Bytes wrapper(start.begin(), start.end());
  wrapper.reserve(start.size() + 4 * ceil_div(bare.size(), 3) + 2);
  append_base64(wrapper, bare, pool);
  wrapper.insert(wrapper.end(), {'"', '}'});
  return wrapper;
}

Bytes write_c1(const C1& c1, ThreadPool& pool) {
  return wrap_c1(write_bare_c1(c1), c1.sector.value(), c1.type.circuit.sector_size, pool);
}

}  // namespace filprove::filecoin::porep
