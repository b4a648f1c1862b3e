#include "storage/damocles_task.hpp"

#include "filecoin/json.hpp"

namespace filprove::storage {
namespace {

namespace json = filecoin::json;
using filecoin::Kind;

filecoin::ProofType type_named(std::string_view name) {
  for (const Kind kind : {Kind::window_post, Kind::winning_post}) {
    for (const uint64_t size : filecoin::kSectorSizes) {
      for (const filecoin::ProofType type : filecoin::types_of({kind, size})) {
        if (post_type_name(type) == name) return type;
      }
    }
  }
  fail(Fault::input, "its proof_type {:?} is not one that filprove knows", name.substr(0, 64));
}

// Without a final slash, so that its parent is its store's folder.
std::filesystem::path path_in(const json::Value& replica, std::string_view key) {
  const std::string_view text = replica[key].text();
  if (text.empty() || text.find('\0') != std::string_view::npos) fail(Fault::input, "a {} in it is not a path", key);
  const std::filesystem::path path = text;
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace

PostTask damocles_post_task(Kind kind, Bytes line) {
  const json::Object top(json::padded(line));
  json::Object task(top.raw("task"));
  const std::optional type =
      task.has("proof_type") ? std::optional(type_named(task["proof_type"].text())) : std::nullopt;
  if (!type || type->circuit.kind != kind) {
    fail(Fault::input, "it is no {} task: check the processor's args in Damocles' config", names(kind).label);
  }
  const uint64_t miner = task["miner_id"].number();
  const Bytes32 seed = task["seed"].bytes32();

  std::vector<StoredSector> sectors;
  const json::Value replicas = task["replicas"];
  replicas.each(replicas.size(), [&](size_t, const json::Value& replica) {
    sectors.push_back({replica["sector_id"].number(),
                       {path_in(replica, "sealed_file"), path_in(replica, "cache_dir")},
                       replica["comm_r"].bytes32()});
  });
  return {*type, miner, seed, std::move(sectors)};
}

std::string post_type_name(filecoin::ProofType type) {
  std::string size = format_size(type.circuit.sector_size);
  std::erase(size, ' ');
  return fmt::format("StackedDrg{}{}{}", type.circuit.kind == Kind::window_post ? "Window" : "Winning", size,
                     type.version() == filecoin::post::kWindowV1_2 ? "V1_2" : "V1");
}

}  // namespace filprove::storage
