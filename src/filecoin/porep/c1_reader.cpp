// The quick pass goes down to the challenges, so that each is a part of its own.
#include <utility>

#include "filecoin/forms/c1_bincode.hpp"
#include "filecoin/json.hpp"
#include "filecoin/porep/c1_json.hpp"
#include "filecoin/text.hpp"

namespace filprove::filecoin::porep {
namespace {

using json::Value;

// simdjson would name whichever rule of JSON such a file happens to break first.
void require_object(std::string_view text, std::string_view name) {
  const std::string_view start = text.substr(0, 16);
  if (start.empty()) fail(Fault::input, "{} is empty", name);
  require_unpacked(start, name);
  if (start.starts_with("eyJ") || start.starts_with("\"eyJ")) {  // {" and a letter
    fail(Fault::input, "{} is JSON in base64: decode it first", name);
  }
  if (start[0] != '{') fail(Fault::input, "{} is not the JSON of a C1 output: it begins with {:?}", name, start);
}

// The value of vanilla_proofs, cut up but not yet parsed.
struct Proofs {
  std::string key;
  std::vector<std::vector<std::string_view>> partitions;
};

Proofs cut_proofs(simdjson::ondemand::object by_size) {
  Proofs proofs;
  auto count_part = [parts = size_t{0}]() mutable {
    if (++parts > json::kMaxParts) fail(Fault::input, "it has more than {} partitions and challenges", json::kMaxParts);
  };
  for (simdjson::ondemand::field member : by_size) {
    if (!proofs.key.empty()) fail(Fault::input, "vanilla_proofs has more than one key");
    proofs.key = member.unescaped_key().value();
    for (simdjson::ondemand::array partition : member.value().get_array()) {
      count_part();
      proofs.partitions.emplace_back();
      for (simdjson::ondemand::value challenge : partition) {
        count_part();
        proofs.partitions.back().push_back(challenge.raw_json());
      }
    }
  }
  return proofs;
}

// Of a C1 output or its wrapper. What it returns, and `proofs`, point into `file`.
json::Object cut(Bytes& file, std::string_view name, Proofs& proofs) {
  const std::string_view text = json::padded(file);
  require_object(text, name);
  json::Object top(text, [&](std::string_view key, simdjson::ondemand::value value) {
    if (key == "vanilla_proofs") proofs = cut_proofs(value.get_object());
    return key == "vanilla_proofs";
  });
  json::Parser parser;
  for (const auto& [key, part] : top.members()) {  // Even the values that nobody reads must be JSON.
    if (key != "Phase1Out" && key != "vanilla_proofs") parser.parse(part, key);
  }
  return top;
}

void read_path(const Value& json, Tree tree, unsigned begin, unsigned end, Opening& opening) {
  json["path"].each(end - begin, [&](size_t i, const Value& step) {
    const unsigned level = begin + i;
    step["hashes"].each(tree.arity(level) - 1,
                        [&](size_t, const Value& hash) { opening.path.push_back(hash.field()); });
    opening.index |= step["index"].number(tree.arity(level) - 1) << tree.bits_below(level);
  });
}

Opening read_opening(const Value& json, Tree tree) {
  const unsigned base = base_levels(tree), upper = tree.levels() - base;
  const Value body = json["data"][kOpeningKeys[upper]];
  Opening opening{.root = body["root"].field(), .leaf = body["leaf"].field()};
  opening.path.reserve(tree.path_size());
  read_path(body[upper == 0 ? "path" : kPathKeys[0]], tree, 0, base, opening);
  for (unsigned i = 1; i <= upper; ++i) read_path(body[kPathKeys[i]], tree, base + i - 1, base + i, opening);
  return opening;
}

ColumnProof read_column(const Value& json, const Shape& shape) {
  ColumnProof column{std::vector<Fr>(shape.layers), read_opening(json["inclusion_proof"], shape.tree_r)};
  json["column"]["rows"].each(shape.layers, [&](size_t i, const Value& label) { column.labels[i] = label.field(); });
  return column;
}

ChallengeProof read_challenge(const Value& json, const Shape& shape) {
  const Value columns = json["replica_column_proofs"];
  ChallengeProof proof{.data = read_opening(json["comm_d_proofs"], shape.tree_d),
                       .replica = read_opening(json["comm_r_last_proof"], shape.tree_r),
                       .own = read_column(columns["c_x"], shape)};
  auto* next = proof.parents.data();
  const auto read_parent = [&](size_t, const Value& parent) { *next++ = read_column(parent, shape); };
  columns["drg_parents"].each(kDrgParents, read_parent);
  columns["exp_parents"].each(kExpanderParents, read_parent);
  return proof;
}

std::vector<ChallengeProof> read_partition(const std::vector<std::string_view>& challenges, size_t partition,
                                           const Shape& shape) {
  if (challenges.size() != shape.challenges) {
    fail(Fault::input, "partition {} has {} challenges instead of {}", partition, challenges.size(), shape.challenges);
  }
  json::Parser parser;
  std::vector<ChallengeProof> proofs;
  try {
    for (const std::string_view part : challenges)
      proofs.push_back(read_challenge(parser.parse(part, "the challenge"), shape));
  } catch (const Error& error) {
    fail(Fault::input, "at partition {}, challenge {}, {}", partition, proofs.size(), error.what());
  }
  return proofs;
}

C1 read_bare(json::Object& top, const Proofs& proofs, ThreadPool& pool) {
  if (!top.has("vanilla_proofs")) fail(Fault::input, "it has neither Phase1Out nor vanilla_proofs");
  if (top["replica_id"].size() == 4) {
    fail(Fault::input,
         "its replica_id is four 64-bit limbs, which only an old proofs library writes: run Commit1 again");
  }
  C1 c1{.type = parse_type(top["registered_proof"].text()),
        .replica_id = top["replica_id"].field(),
        .comm_d = top["comm_d"].field(),
        .comm_r = top["comm_r"].field(),
        .ticket = top["ticket"].bytes32(),
        .seed = top["seed"].bytes32()};

  const CircuitId id = c1.type.circuit;
  if (proofs.key != proofs_key(id) && proofs.key != type_name(c1.type)) {
    fail(Fault::input, "its type is {}, but its proofs are for {:?}", type_name(c1.type), proofs.key.substr(0, 64));
  }
  if (proofs.partitions.size() != partitions(c1.type)) {
    fail(Fault::input, "it has {} partitions instead of {}", proofs.partitions.size(), partitions(c1.type));
  }
  c1.partitions.resize(partitions(c1.type));
  pool.for_each(partitions(c1.type),
                [&](size_t k) { c1.partitions[k] = read_partition(proofs.partitions[k], k, Shape(id)); });
  return c1;
}

C1 read(ByteView bytes, ThreadPool& pool) {
  if (is_bincode_c1(bytes)) return read_bincode_c1(bytes);
  Bytes file = json::copy_to_pad(bytes);
  Proofs proofs;
  json::Object top = cut(file, "it", proofs);
  if (!top.has("Phase1Out")) return read_bare(top, proofs, pool);

  Wrapper wrapper = open_wrapper(top, pool);
  file = std::move(wrapper.c1);  // That frees the base64.
  const bool is_bincode = is_bincode_c1(file);
  if (!is_bincode) top = cut(file, "its Phase1Out", proofs);
  C1 c1 = is_bincode ? read_bincode_c1(file) : read_bare(top, proofs, pool);
  c1.sector = wrapper.sector;
  require_sector_size(wrapper.sector_size, c1.type);
  return c1;
}

}  // namespace

ProofType parse_type(std::string_view name) {
  std::string in_rust(name);
  if (name.ends_with("_NiPoRep")) in_rust.replace(name.rfind('_'), name.size(), "_NonInteractivePoRep");  // from Go
  for (uint64_t number = 0; number < (kScheme.last_version + 1) * kSectorSizes.size(); ++number) {
    const ProofType type = resolve_type(Kind::porep, number, 0);
    if (type_name(type) == in_rust) return type;
  }
  fail(Fault::input, "it names the unknown proof type {:?}", name.substr(0, 64));
}

Wrapper open_wrapper(json::Object& top, ThreadPool& pool) {
  return {top.number_if_any("SectorNum"), top.number_if_any("SectorSize").value_or(0),
          json::base64_in(top.raw("Phase1Out"), "Phase1Out", pool)};
}

void require_sector_size(uint64_t stated, ProofType type) {
  if (stated == 0 || stated == type.circuit.sector_size) return;
  fail(Fault::input, "its SectorSize is {}, but its type is {}", stated, type_name(type));
}

C1 read_c1(ByteView bytes, ThreadPool& pool) {
  try {
    return read(bytes, pool);
  } catch (const Error& error) {
    fail(error.fault(), "cannot use the C1 output: {}", error.what());
  }
}

}  // namespace filprove::filecoin::porep
