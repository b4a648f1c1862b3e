#include "support/cases.hpp"

#include <zstd.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "support/paths.hpp"

namespace filprove::test {
namespace {

Bytes read_vanilla(const std::filesystem::path& path) {
  const std::string file = slurp(path);
  if (path.extension() != ".zst") return {as_bytes(file).begin(), as_bytes(file).end()};

  Bytes bytes(64 * kMiB);
  const size_t size = ZSTD_decompress(bytes.data(), bytes.size(), file.data(), file.size());
  if (ZSTD_isError(size) != 0) throw std::runtime_error(path.string() + ": " + ZSTD_getErrorName(size));
  bytes.resize(size);
  return bytes;
}

}  // namespace

Case load_case(const std::filesystem::path& folder) {
  const auto json = nlohmann::json::parse(slurp(folder / "case.json"));
  const auto hex = [&](const char* key) { return from_hex(json.value(key, "")).value_or(Bytes()); };

  Case result{.circuit = filecoin::CircuitId::parse(json.at("circuit").get<std::string>())};
  result.request = {.kind = result.circuit.kind,
                    .proof_type = json.at("registered_proof").get<uint64_t>(),
                    .sector_size = json.at("sector_size"),
                    .miner = json.at("miner_id"),
                    .sector = json.at("sector_number").get<uint64_t>(),
                    .randomness = hex("randomness"),
                    .comm_r_old = hex("comm_r_old"),
                    .comm_r_new = hex("comm_r_new"),
                    .comm_d_new = hex("comm_d_new")};
  for (const auto& file : json.at("files"))
    result.request.vanilla.push_back(read_vanilla(folder / file.get<std::string>()));
  for (const auto& partition : json.at("partitions")) {
    result.partitions.push_back(
        {partition.at("witness_fingerprint"), partition.value("public_inputs", std::vector<std::string>())});
  }
  return result;
}

filecoin::Request case_request(const std::string& name) { return load_case(data_path("cases/" + name)).request; }

}  // namespace filprove::test
