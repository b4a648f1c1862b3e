#include "server/lotus/wire.hpp"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/log.hpp"
#include "base/resources.hpp"
#include "filecoin/base64.hpp"
#include "filecoin/json.hpp"

namespace filprove::server::lotus {
namespace {

using filecoin::Commitment;
using filecoin::Kind;
using filecoin::json::base64_in;
using filecoin::json::elements;
using filecoin::json::Object;
using filecoin::json::Parser;
using nlohmann::json;

constexpr uint64_t kWorkerApi = 0x010700;  // 1.7.0
constexpr uint64_t kSealTypes = 20;

// In the order of the kinds.
constexpr std::array kMethods{"SealCommit2", "ProveReplicaUpdate2", "GenerateWindowPoSt", "GenerateWinningPoSt"};
constexpr std::array kTasks{"seal/v0/commit/2", "seal/v0/provereplicaupdate/2", "post/v0/windowproof",
                            "post/v0/winningproof"};

std::string text_of(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

std::vector<std::string_view> list(std::string_view text) {
  return text == "null" ? std::vector<std::string_view>() : elements(text);
}

Bytes32 commitment_in(std::string_view cid, Commitment expected) {
  return filecoin::parse_commitment(Object(cid)["/"].text().substr(0, 100), expected);
}

Bytes bytes_of(const Bytes32& bytes) { return {bytes.begin(), bytes.end()}; }

Challenge challenge_in(std::string_view text) {
  Object sector(text);
  Challenge challenge{.sector = sector["SectorNumber"].number(),
                      .comm_r = commitment_in(sector.raw("SealedCID"), Commitment::replica),
                      .is_updated = sector.has("Update") && sector.raw("Update") == "true",
                      .as_sent = std::string(text)};
  const filecoin::json::Value leaves = sector["Challenge"];
  leaves.each(leaves.size(), [&](size_t, const auto& leaf) { challenge.leaves.push_back(leaf.number()); });
  return challenge;
}

}  // namespace

std::string_view task_name(Kind kind) { return kTasks[size_t(kind)]; }

Call::Call(Bytes body) : body_(std::move(body)) {
  Object call(filecoin::json::padded(body_));
  const bool has_a_name = call.has("id") && call.raw("id").starts_with('"');
  id_ = has_a_name ? text_json(call["id"].text()) : std::to_string(call["id"].number());
  constexpr std::string_view kPrefix = "Filecoin.";
  method_ = call["method"].text().substr(0, 100);
  if (method_.starts_with(kPrefix)) method_.erase(0, kPrefix.size());
  if (call.has("params")) params_ = elements(call.raw("params"));
}

std::optional<Kind> Call::kind() const {
  const auto* const known = std::ranges::find(kMethods, method_);
  return known == kMethods.end() ? std::nullopt : std::optional(Kind(known - kMethods.begin()));
}

std::string_view Call::param(size_t index) const {
  if (index >= params_.size()) fail(Fault::input, "{} has only {} parameters", method_, params_.size());
  return params_[index];
}

SectorId Call::sector() const {
  Object id(Object(param(0)).raw("ID"));
  return {id["Miner"].number(), id["Number"].number()};
}

uint64_t Call::seal_type() const { return Object(param(0))["ProofType"].number(); }

// An update has a seal type on the wire, which gives only its size.
filecoin::Request Call::sealing_request(ThreadPool& pool) const {
  filecoin::Request request{
      .kind = kind().value(), .proof_type = seal_type(), .miner = sector().miner, .sector = sector().number};
  if (request.kind == Kind::porep) {
    request.vanilla.push_back(base64_in(param(1), "the C1 output", pool));
    return request;
  }
  *request.proof_type %= filecoin::kSectorSizes.size();
  request.comm_r_old = bytes_of(commitment_in(param(1), Commitment::replica));
  request.comm_r_new = bytes_of(commitment_in(param(2), Commitment::replica));
  request.comm_d_new = bytes_of(commitment_in(param(3), Commitment::data));
  for (const std::string_view proof : list(param(4)))
    request.vanilla.push_back(base64_in(proof, "a vanilla proof", pool));
  return request;
}

PostCall Call::post() const {
  ThreadPool pool(1);
  Parser parser;
  const bool is_window = kind() == Kind::window_post;
  PostCall call{.proof_type = parser.parse(param(0), "the proof type").number(),
                .miner = parser.parse(param(1), "the miner").number(),
                .partition = uint32_t(is_window ? parser.parse(param(3), "the partition").number(UINT32_MAX) : 0),
                .randomness = base64_in(param(is_window ? 4 : 3), "the randomness", pool)};
  for (const std::string_view sector : list(param(2))) call.sectors.push_back(challenge_in(sector));
  return call;
}

std::string Call::answer(std::string_view result) const {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", id_, result);
}

std::string Call::error(std::string_view message, ErrorCode code) const {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{{"code":{},"message":{}}}}})", id_, int(code),
                     text_json(log::escape(message)));
}

std::string version_json() { return std::to_string(kWorkerApi); }

std::string text_json(std::string_view text) { return text_of(text); }

std::string call_id_json(const CallId& call) { return text_of(call); }

std::string task_types_json(const std::set<Kind>& kinds) {
  json tasks = json::object();
  for (const Kind kind : kinds) tasks[kTasks[size_t(kind)]] = json::object();
  return text_of(tasks);
}

// The miner's own table would ask 182 GiB and a whole card for one C2. With IgnoreResources only MaxConcurrent limits
// it, and the cores of each job make a busy daemon look busy beside others. A PoSt has no entry, and so no limit.
std::string info_json(const std::vector<std::string>& cards, size_t max_concurrent) {
  json limits;
  for (const Kind kind : {Kind::porep, Kind::snap}) {
    for (uint64_t type = 0; type < kSealTypes; ++type) {
      limits[kTasks[size_t(kind)]][std::to_string(type)] = {{"MaxConcurrent", max_concurrent}, {"MaxParallelism", 1}};
    }
  }
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  const json resources{{"MemPhysical", usable_memory()}, {"MemUsed", 0},  {"MemSwap", 0},       {"MemSwapUsed", 0},
                       {"CPUs", usable_cores()},         {"GPUs", cards}, {"Resources", limits}};
  return text_of({{"Hostname", host.data()}, {"IgnoreResources", true}, {"Resources", resources}});
}

std::string post_json(Kind kind, uint64_t proof_type, ByteView proof) {
  const json post{{"PoStProof", proof_type}, {"ProofBytes", filecoin::to_base64(proof)}};
  return text_of(kind == Kind::winning_post ? json::array({post}) : json{{"PoStProofs", post}, {"Skipped", nullptr}});
}

std::string skipped_json(uint64_t miner, const std::vector<uint64_t>& sectors) {
  json skipped = json::array();
  for (const uint64_t number : sectors) skipped.push_back(SectorId{miner, number});
  return text_of({{"PoStProofs", {{"PoStProof", 0}, {"ProofBytes", nullptr}}}, {"Skipped", skipped}});
}

}  // namespace filprove::server::lotus
