#include "cli/statements.hpp"

#include <fmt/format.h>

namespace filprove::cli {

using filecoin::Kind;

Json to_json(const filecoin::Statement& statement) {
  Json json = Json::object();
  json.set("circuit", filecoin::CircuitId{statement.kind, statement.sector_size}.name())
      .set("kind", names(statement.kind).prefix)
      .set("registered_proof", statement.proof_type)
      .set("sector_size", statement.sector_size);
  if (statement.kind == Kind::snap) {
    return json.set("comm_r_old", to_hex(statement.comm_r_old))
        .set("comm_r_new", to_hex(statement.comm_r_new))
        .set("comm_d_new", to_hex(statement.comm_d_new));
  }

  json.set("miner_id", statement.miner);
  if (statement.kind == Kind::porep) {
    json.set("comm_d", to_hex(statement.comm_d))
        .set("ticket", to_hex(statement.ticket))
        .set("seed", to_hex(statement.seed));
    if (statement.is_mock_up) json.set("mock_up", true);
  } else {
    json.set("randomness", to_hex(statement.randomness));
  }
  if (statement.kind == Kind::window_post) json.set("partition_index", statement.partition_index);

  Json sectors = Json::array();
  for (const filecoin::SealedSector& sector : statement.sectors) {
    sectors.push(Json::object().set("number", sector.number).set("comm_r", to_hex(sector.comm_r)));
  }
  return json.set("sectors", sectors);
}

std::string describe(const filecoin::Statement& statement) {
  const std::string proof = fmt::format("the {} {}", format_size(statement.sector_size), names(statement.kind).title);
  if (statement.kind == Kind::snap) return proof + " update";
  const std::string sectors = statement.sectors.size() == 1 ? fmt::format("sector {}", statement.sectors.front().number)
                                                            : fmt::format("{} sectors", statement.sectors.size());
  if (statement.kind != Kind::porep) return fmt::format("{} of {}", proof, sectors);  // No PoSt proves its miner.
  return fmt::format("{} of {} of miner {}", proof, sectors, statement.miner);
}

}  // namespace filprove::cli
