// One quick pass cuts the JSON into its top-level values and its challenges. Each of those is then parsed as a document
// of its own, so keys may come in any order, and the challenges are read in parallel and in cache.
#include <simdjson.h>

#include <map>
#include <utility>

#include "base/error.hpp"
#include "filecoin/porep/base64.hpp"
#include "filecoin/porep/c1_json.hpp"

namespace filprove::filecoin::porep {
namespace {

namespace dom = simdjson::dom;

// A parsed value, with the key that it lies under for messages.
class Value {
 public:
  Value(dom::element element, std::string_view key) : element_(element), key_(key) {}

  Value operator[](std::string_view key) const {
    dom::element member;
    if (as<dom::object>("an object").at_key(key).get(member) != simdjson::SUCCESS || member.is_null()) {
      fail(Fault::input, "{} has no {}", key_, key);
    }
    return {member, key};
  }

  // Calls visit(i, element) on an array that must have `count` elements.
  template <class Visit>
  void each(size_t count, const Visit& visit) const {
    const auto array = as<dom::array>("an array");
    if (array.size() != count) fail(Fault::input, "{} has {} elements instead of {}", key_, array.size(), count);
    size_t i = 0;
    for (const dom::element element : array) visit(i++, Value(element, key_));
  }

  std::string_view text() const { return as<std::string_view>("a string"); }

  uint64_t number(uint64_t most = UINT64_MAX) const {
    const auto value = as<uint64_t>("a whole number");
    if (value > most) fail(Fault::input, "{} holds {} where {} is the most", key_, value, most);
    return value;
  }

  Bytes32 bytes() const {
    Bytes32 result;
    each(result.size(), [&](size_t i, const Value& byte) { result[i] = uint8_t(byte.number(UINT8_MAX)); });
    return result;
  }

  Fr field() const { return require_field_element(bytes(), key_); }

 private:
  template <class T>
  T as(std::string_view expected) const {
    T value{};
    if (element_.get(value) != simdjson::SUCCESS)
      fail(Fault::input, "{} holds something other than {}", key_, expected);
    return value;
  }

  dom::element element_;
  std::string_view key_;
};

// simdjson would name whichever rule of JSON such a file happens to break first.
void require_object(std::string_view text, std::string_view name) {
  constexpr std::string_view kMarkOrSpace = "\xEF\xBB\xBF \t\r\n";
  const std::string_view start = text.substr(std::min(text.find_first_not_of(kMarkOrSpace), text.size()), 16);
  if (start.empty()) fail(Fault::input, "{} is empty", name);
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    fail(Fault::input, "{} is in UTF-16: save it as UTF-8", name);
  }
  if (start.starts_with("\x1F\x8B") || start.starts_with("\x28\xB5\x2F\xFD")) {  // gzip, zstd
    fail(Fault::input, "{} is compressed: unpack it first", name);
  }
  if (start.starts_with("eyJ") || start.starts_with("\"eyJ")) {  // {" and a letter
    fail(Fault::input, "{} is JSON in base64: decode it first", name);
  }
  if (start[0] != '{') fail(Fault::input, "{} is not the JSON of a C1 output: it begins with {:?}", name, start);
}

// Whether a text that begins like an object ends inside it. simdjson's error depends on where the cut falls.
bool is_cut_short(std::string_view json) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = json.find('{'); i < json.size(); ++i) {
    if (depth == 0 && json[i] != '{') return false;
    if (json[i] == '\\') {
      ++i;
    } else if (json[i] == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      depth += int(json[i] == '{') - int(json[i] == '}');
    }
  }
  return depth > 0;
}

std::string explain(simdjson::error_code code) {
  switch (code) {
    case simdjson::DEPTH_ERROR:
      return fmt::format("its JSON nests more than {} deep", kMaxJsonDepth);
    case simdjson::MEMALLOC:
      throw std::bad_alloc();
    default:
      return fmt::format("it is not the JSON of a C1 output ({})", simdjson::error_message(code));
  }
}

// Parses parts of a padded text. A value lasts until the next is parsed.
class Parser {
 public:
  Value parse(std::string_view json, std::string_view key) {
    if (json.size() > kMaxJsonPart)
      fail(Fault::input, "{:?} is larger than {}", key.substr(0, 64), format_size(kMaxJsonPart));
    simdjson::error_code code =
        json.size() > parser_.capacity() ? parser_.allocate(json.size(), kMaxJsonDepth + 1) : simdjson::SUCCESS;
    dom::element root;
    if (code == simdjson::SUCCESS) code = parser_.parse(json.data(), json.size(), false).get(root);
    if (code != simdjson::SUCCESS) fail(Fault::input, "{}", explain(code));
    return {root, key};
  }

 private:
  dom::parser parser_;
};

// A JSON object, cut up but not yet parsed.
class Outline {
 public:
  static constexpr size_t kMaxParts = 1 << 12;  // A real one has under 200.

  explicit Outline(simdjson::padded_string json) : json_(std::move(json)) {
    try {
      simdjson::ondemand::parser parser;
      simdjson::ondemand::document document = parser.iterate(json_);
      for (simdjson::ondemand::field member : document.get_object()) add(member);
      if (!document.at_end()) fail(Fault::input, "more follows the end of its JSON");
    } catch (const simdjson::simdjson_error& error) {
      fail(Fault::input, "{}", is_cut_short(json_) ? "its JSON is cut short" : explain(error.error()));
    }
  }

  bool has(std::string_view key) const { return members_.contains(key); }

  std::string_view raw(std::string_view key) const {
    if (!has(key)) fail(Fault::input, "it has no {}", key);
    return members_.find(key)->second;
  }

  Value operator[](std::string_view key) { return parser_.parse(raw(key), key); }

  const std::string& proofs_key() const { return proofs_key_; }
  const std::vector<std::vector<std::string_view>>& partitions() const { return partitions_; }

 private:
  void count_part() {
    if (++parts_ > kMaxParts) fail(Fault::input, "it has more than {} keys and challenges", kMaxParts);
  }

  void add(simdjson::ondemand::field& member) {
    count_part();
    const std::string key(member.unescaped_key().value());
    std::string_view json;
    if (key == "vanilla_proofs") {
      add_proofs(member.value().get_object());
    } else {
      json = member.value().raw_json();
      if (key != "Phase1Out") parser_.parse(json, key);  // Even the values that nobody reads must be JSON.
    }
    if (!members_.emplace(key, json).second) fail(Fault::input, "it has the key {:?} twice", key.substr(0, 64));
  }

  void add_proofs(simdjson::ondemand::object by_size) {
    for (simdjson::ondemand::field proofs : by_size) {
      if (!proofs_key_.empty()) fail(Fault::input, "vanilla_proofs has more than one key");
      proofs_key_ = proofs.unescaped_key().value();
      for (simdjson::ondemand::array partition : proofs.value().get_array()) {
        count_part();
        partitions_.emplace_back();
        for (simdjson::ondemand::value challenge : partition) {
          count_part();
          partitions_.back().push_back(challenge.raw_json());
        }
      }
    }
  }

  simdjson::padded_string json_;
  Parser parser_;
  size_t parts_ = 0;
  std::map<std::string, std::string_view, std::less<>> members_;
  std::string proofs_key_;
  std::vector<std::vector<std::string_view>> partitions_;
};

// The JSON inside a wrapper, from the string token of Phase1Out.
simdjson::padded_string unwrap(std::string_view token, ThreadPool& pool) {
  if (!token.starts_with('"')) fail(Fault::input, "Phase1Out holds something other than a string");
  std::string_view text = token.substr(1, token.rfind('"') - 1);

  std::string unescaped;  // Some writers escape the slash, or break the line.
  if (text.find('\\') != std::string_view::npos) {
    dom::parser parser;
    if (parser.parse(token.data(), token.size(), false).get(text) == simdjson::SUCCESS) unescaped = text;
    std::erase_if(unescaped, [](char letter) { return letter == '\n' || letter == '\r'; });
    text = unescaped;
  }

  simdjson::padded_string json(text.size() / 4 * 3);
  if (json.data() == nullptr) throw std::bad_alloc();
  const std::optional<size_t> size = decode_base64(text, json.data(), pool);
  if (!size) fail(Fault::input, "Phase1Out is not base64, or is cut short");
  std::fill(json.data() + *size, json.data() + json.size(), ' ');
  require_object(json, "its Phase1Out");
  return json;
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
  Parser parser;
  std::vector<ChallengeProof> proofs;
  try {
    for (const std::string_view json : challenges)
      proofs.push_back(read_challenge(parser.parse(json, "the challenge"), shape));
  } catch (const Error& error) {
    fail(Fault::input, "at partition {}, challenge {}, {}", partition, proofs.size(), error.what());
  }
  return proofs;
}

ProofType parse_type(std::string_view name) {
  std::string in_rust(name);
  if (name.ends_with("_NiPoRep")) in_rust.replace(name.rfind('_'), name.size(), "_NonInteractivePoRep");  // from Go
  for (uint64_t number = 0; number < (kScheme.last_version + 1) * kSectorSizes.size(); ++number) {
    const ProofType type = resolve_type(Kind::porep, number, 0);
    if (type_name(type) == in_rust) return type;
  }
  fail(Fault::input, "it names the unknown proof type {:?}", name.substr(0, 64));
}

C1 read_bare(Outline& json, ThreadPool& pool) {
  if (!json.has("vanilla_proofs")) fail(Fault::input, "it has neither Phase1Out nor vanilla_proofs");
  C1 c1{.type = parse_type(json["registered_proof"].text()),
        .replica_id = json["replica_id"].field(),
        .comm_d = json["comm_d"].field(),
        .comm_r = json["comm_r"].field(),
        .ticket = json["ticket"].bytes(),
        .seed = json["seed"].bytes()};
  refuse_non_interactive(c1.type);

  const CircuitId id = c1.type.circuit;
  if (json.proofs_key() != proofs_key(id) && json.proofs_key() != type_name(c1.type)) {
    fail(Fault::input, "its type is {}, but its proofs are for {:?}", type_name(c1.type),
         json.proofs_key().substr(0, 64));
  }
  if (json.partitions().size() != id.partitions()) {
    fail(Fault::input, "it has {} partitions instead of {}", json.partitions().size(), id.partitions());
  }
  c1.partitions.resize(id.partitions());
  pool.for_each(id.partitions(),
                [&](size_t k) { c1.partitions[k] = read_partition(json.partitions()[k], k, Shape(id)); });
  return c1;
}

C1 read(ByteView text, ThreadPool& pool) {
  require_object(as_text(text), "it");
  std::optional<Outline> json(std::in_place, simdjson::padded_string(as_text(text)));
  if (!json->has("Phase1Out")) return read_bare(*json, pool);

  const auto stated = [&](std::string_view key) {
    return json->has(key) ? std::optional((*json)[key].number()) : std::nullopt;
  };
  const std::optional<uint64_t> sector = stated("SectorNum");
  const uint64_t size = stated("SectorSize").value_or(0);
  json.emplace(unwrap(json->raw("Phase1Out"), pool));

  C1 c1 = read_bare(*json, pool);
  c1.sector = sector;
  if (size != 0 && size != c1.type.circuit.sector_size) {
    fail(Fault::input, "its SectorSize is {}, but its type is {}", size, type_name(c1.type));
  }
  return c1;
}

}  // namespace

C1 read_c1(ByteView json, ThreadPool& pool) {
  try {
    return read(json, pool);
  } catch (const Error& error) {
    fail(error.fault(), "cannot use the C1 output: {}", error.what());
  }
}

}  // namespace filprove::filecoin::porep
