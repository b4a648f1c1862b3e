#include "cli/statements.hpp"

#include <fmt/format.h>

#include "groth16/verifier.hpp"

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

void require_valid(const filecoin::PublicInputs& inputs, ByteView proof, const engine::KeyFolder& keys) {
  const size_t expected = inputs.partitions.size() * groth16::kProofBytes;
  if (proof.size() != expected) {
    fail(Fault::input, "the proof has {} bytes, but this {} proof takes {} raw bytes: {} for each partition",
         proof.size(), inputs.circuit.name(), expected, groth16::kProofBytes);
  }
  const groth16::VerifyingKey key = keys.verifying_key(inputs.circuit);
  for (size_t k = 0; k < inputs.partitions.size(); ++k) {
    const groth16::ProofView bytes = proof.subspan(k * groth16::kProofBytes).first<groth16::kProofBytes>();
    const groth16::Verdict verdict = groth16::verify(key, inputs.partitions[k], bytes);
    if (verdict == groth16::Verdict::valid) continue;
    fail(Fault::input, "the proof is invalid: partition {} {}", k,
         verdict == groth16::Verdict::malformed ? "is not three points of the right groups"
                                                : "does not prove these public values under this key");
  }
}

}  // namespace filprove::cli
