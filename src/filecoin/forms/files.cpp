#include "filecoin/forms/files.hpp"

#include <algorithm>
#include <utility>

#include "filecoin/base64.hpp"
#include "filecoin/forms/c1_bincode.hpp"
#include "filecoin/json.hpp"
#include "filecoin/porep/c1_json.hpp"
#include "filecoin/text.hpp"

namespace filprove::filecoin {
namespace {

// Bincode may begin with any byte, a bracket too. But each kind has a small 64-bit length within its first bytes, and
// no text has four zeros in a row.
constexpr size_t kBincodeHead = 48;
bool is_bincode(ByteView file) {
  return as_text(file).substr(0, kBincodeHead).find(std::string_view("\0\0\0\0", 4)) != std::string_view::npos;
}

bool is_json(ByteView file) {
  const std::string_view text = trimmed(as_text(file));
  return !is_bincode(file) && (text.starts_with('{') || text.starts_with('['));
}

uint64_t miner_of(const Bytes32& prover_id) {
  uint64_t miner = 0;
  for (size_t i = 0; 7 * i < 64; ++i) miner |= uint64_t{prover_id[i] & 0x7fU} << (7 * i);
  if (porep::prover_id(miner) != prover_id) fail(Fault::input, "its prover_id {} is no miner's", to_hex(prover_id));
  return miner;
}

// One file, from the outside in. Each name_*() takes a value that the file names.
class Reader {
 public:
  Reader(Draft& draft, ThreadPool& pool, const SourceNames& sources)
      : draft_(draft), request_(draft.request), pool_(pool), sources_(sources) {}

  void file(Bytes bytes) {
    if (!is_bincode(bytes) && !is_json(bytes)) {
      require_unpacked(as_text(bytes), "it");
      take_out_of_base64(bytes);
    }
    if (!is_json(bytes)) return binary(std::move(bytes));
    const std::string_view text = json::padded(bytes);
    json::with_its_line(as_text(bytes), [&] { text.starts_with('[') ? list(text) : object(text); });
  }

 private:
  // A few letters of any text are base64 too, so what they give must be a form.
  void take_out_of_base64(Bytes& bytes) {
    const std::string_view text = json::padded(bytes);
    std::optional<Bytes> inner =
        text.starts_with('"') ? json::base64_in(text, "its JSON string", pool_) : from_base64(text, pool_);
    if (inner && inner->size() >= kBincodeHead && (is_bincode(*inner) || is_json(*inner))) bytes = std::move(*inner);
  }

  // A PoSt's decoder names all its bad vanilla proofs at once, so it gets whatever else there is.
  void binary(Bytes bytes) {
    if (porep::is_bincode_c1(bytes)) return bincode_c1(std::move(bytes), 0);
    if (request_.kind == Kind::porep || (request_.kind == Kind::snap && !is_bincode(bytes))) {
      if (trimmed(as_text(bytes)).empty()) fail(Fault::input, "it is empty");
      refuse_unknown(as_text(bytes));
    }
    request_.vanilla.push_back(std::move(bytes));
  }

  [[noreturn]] void refuse_unknown(std::string_view text) const {
    fail(Fault::input, "it is no {}, nor anything known to hold one: it begins with {:?}",
         request_.kind == Kind::porep ? "C1 output" : "vanilla proof", text.substr(0, 24));
  }

  // Go writes bytes as base64, and Rust as an array of numbers.
  void list(std::string_view text) {
    if (request_.kind == Kind::porep) {
      fail(Fault::input, "it is a JSON list, as the vanilla proofs of SnapDeals and PoSt are, and not a C1 output");
    }
    const std::vector<std::string_view> parts = json::elements(text);
    if (parts.empty()) fail(Fault::input, "its list of vanilla proofs is empty");
    json::Parser parser;
    for (size_t i = 0; i < parts.size(); ++i) {
      const std::string name = fmt::format("element {} of its list", i + 1);
      request_.vanilla.push_back(parts[i].starts_with('[') ? parser.parse(parts[i], name).bytes()
                                                           : json::base64_in(parts[i], name, pool_));
    }
  }

  void object(std::string_view text) {
    json::Object top(text);
    if (top.has("Phase1Out")) return wrapper(top);
    if (top.has("vanilla_proofs") || top.has("comm_r")) return c1(text, top, 0);
    if (top.has("SectorID")) return proofshare(top);
    if (top.has("task")) {
      json::Object task(top.raw("task"));
      if (!damocles(task)) fail(Fault::input, "its task is neither Damocles' c2 nor its snap_prove");
    } else if (!damocles(top)) {
      refuse_unknown(text);
    }
  }

  void wrapper(json::Object& top) {
    require_kind(Kind::porep);
    auto [sector, size, inner] = porep::open_wrapper(top, pool_);
    if (sector) name_sector(*sector);
    if (porep::is_bincode_c1(inner)) return bincode_c1(std::move(inner), size);
    const std::string_view text = json::padded(inner);
    if (!text.starts_with('{')) {
      fail(Fault::input, "its Phase1Out is no C1 output, in JSON or bincode: it begins with {:?}", text.substr(0, 16));
    }
    c1(text, size);
  }

  bool damocles(json::Object& task) {
    if (task.has("c1out")) {
      require_kind(Kind::porep);
      const uint64_t miner = miner_of(task["prover_id"].bytes32());
      if (const uint64_t stated = task.number_if_any("miner_id").value_or(miner); stated != miner) {
        fail(Fault::input, "its miner_id is {}, but its prover_id is that of miner {}", stated, miner);
      }
      name_miner(miner);
      name_sector(task["sector_id"].number());
      c1(task.raw("c1out"), 0);
      return true;
    }
    if (!task.has("vannilla_proofs")) return false;
    snap(task, {"vannilla_proofs", "comm_r_old", "comm_r_new", "comm_d_new"});
    name_type(resolve_type(Kind::snap, porep::parse_type(task["registered_proof"].text()).number, 0));
    return true;
  }

  void proofshare(json::Object& top) {
    if (!top.has("PoRep") && !top.has("Snap")) fail(Fault::input, "it has a SectorID, but neither PoRep nor Snap");
    const bool is_porep = top.has("PoRep") && (request_.kind == Kind::porep || !top.has("Snap"));
    require_kind(is_porep ? Kind::porep : Kind::snap);
    name_miner(top["SectorID"]["Miner"].number());
    name_sector(top["SectorID"]["Number"].number());
    if (is_porep) return c1(top.raw("PoRep"), 0);

    json::Object update(top.raw("Snap"));
    snap(update, {"Proofs", "old_r", "new_r", "new_d"});
    name_type(resolve_type(Kind::snap, update["ProofType"].number(), 0));
  }

  struct SnapKeys {
    std::string_view proofs, r_old, r_new, d_new;
  };

  void snap(json::Object& task, const SnapKeys& keys) {
    require_kind(Kind::snap);
    if (!request_.vanilla.empty()) fail(Fault::input, "it is a whole task, so it must be the only file");
    name_commitment(sources_.comm_r_old, request_.comm_r_old, task[keys.r_old].bytes32());
    name_commitment(sources_.comm_r_new, request_.comm_r_new, task[keys.r_new].bytes32());
    name_commitment(sources_.comm_d_new, request_.comm_d_new, task[keys.d_new].bytes32());
    list(task.raw(keys.proofs));
  }

  // These three take the SectorSize of a wrapper, or 0.
  void c1(std::string_view text, uint64_t size) {
    json::Object top(text);
    c1(text, top, size);
  }

  void c1(std::string_view text, json::Object& top, uint64_t size) {
    require_kind(Kind::porep);
    if (top.has("registered_proof")) {  // What it lacks, decode() will say.
      const ProofType type = porep::parse_type(top["registered_proof"].text());
      porep::require_sector_size(size, type);
      name_type(type);
    }
    request_.vanilla.emplace_back(as_bytes(text).begin(), as_bytes(text).end());
  }

  // Its type shows only in its replica id, so decode() finds that.
  void bincode_c1(Bytes bytes, uint64_t size) {
    require_kind(Kind::porep);
    const ProofType usual = porep::usual_type_of_bincode_c1(bytes);
    porep::require_sector_size(size, usual);
    name_size(usual.circuit.sector_size);
    request_.vanilla.push_back(std::move(bytes));
  }

  void require_kind(Kind kind) const {
    if (kind == request_.kind) return;
    fail(Fault::input, "it is the input of a {}, not of a {}: write {} in place of {}", names(kind).title,
         names(request_.kind).title, names(kind).command, names(request_.kind).command);
  }

  static void agree(std::string_view source, std::string_view what, const std::string& given,
                    const std::string& named) {
    if (given != named) fail(Fault::input, "it has {} {}, but {} gives {} {}", what, named, source, what, given);
  }

  void name_miner(uint64_t miner) {
    if (draft_.has_miner)
      agree(sources_.miner, "miner", fmt::format("f0{}", request_.miner), fmt::format("f0{}", miner));
    request_.miner = miner;
    draft_.has_miner = true;
  }

  void name_sector(uint64_t sector) {
    agree(sources_.sector, "sector", std::to_string(request_.sector.value_or(sector)), std::to_string(sector));
    request_.sector = sector;
  }

  std::optional<uint64_t> stated_number() const {
    return request_.kind == Kind::porep && request_.proof_type == 0 ? std::nullopt : request_.proof_type;
  }

  void name_type(ProofType type) {
    agree(sources_.type, "type", std::to_string(stated_number().value_or(type.number)), std::to_string(type.number));
    request_.proof_type = type.number;
    name_size(type.circuit.sector_size);
  }

  void name_size(uint64_t size) {
    if (request_.sector_size != 0)
      agree(sources_.size, "sectors of", format_size(request_.sector_size), format_size(size));
    request_.sector_size = size;
  }

  static void name_commitment(std::string_view source, Bytes& field, const Bytes32& named) {
    if (!field.empty()) agree(source, "the commitment", to_hex(field), to_hex(named));
    field.assign(named.begin(), named.end());
  }

  Draft& draft_;
  Request& request_;
  ThreadPool& pool_;
  const SourceNames& sources_;
};

// Whether it has one C1 output in JSON, of a known type that is non-interactive, or is not.
bool has_json_c1(const Request& request, bool non_interactive) {
  if (request.kind != Kind::porep || request.vanilla.size() != 1 || porep::is_bincode_c1(request.vanilla[0]))
    return false;
  return request.proof_type &&
         porep::is_non_interactive(resolve_type(Kind::porep, request.proof_type, 0)) == non_interactive;
}

}  // namespace

void add_file(Draft& draft, Bytes file, ThreadPool& pool, const SourceNames& sources) {
  Reader(draft, pool, sources).file(std::move(file));
}

void wrap_as_curio_does(Request& request, ThreadPool& pool) {
  if (!has_json_c1(request, false) || !request.sector) return;
  request.vanilla[0] = porep::wrap_c1(request.vanilla[0], *request.sector, request.sector_size, pool);
}

std::optional<Request> packed_to_send(const Request& request, ThreadPool& pool) {
  if (!has_json_c1(request, true)) return {};
  const porep::C1 c1 = porep::read_c1(request.vanilla[0], pool);
  return Request{.proof_type = request.proof_type,
                 .sector_size = request.sector_size,
                 .miner = request.miner,
                 .sector = request.sector ? request.sector : c1.sector,
                 .vanilla = {porep::write_bincode_c1(c1)},
                 .unaggregated = request.unaggregated};
}

}  // namespace filprove::filecoin
