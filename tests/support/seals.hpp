// Seals of no sector, whose proofs come from the test keys' trapdoor.
#pragma once

#include <fmt/format.h>

#include "filecoin/aggregation.hpp"
#include "filecoin/scheme.hpp"
#include "filecoin/srs.hpp"
#include "support/simulated.hpp"

namespace filprove::test {

inline filecoin::Statement made_up_seal(uint64_t type, uint64_t sector) {
  const auto value = [&](const char* name) { return Fr::named(fmt::format("{} {}", name, sector)).le_bytes(); };
  return {.proof_type = type,
          .miner = 1000,
          .sectors = {{sector, value("comm_r")}},
          .comm_d = value("comm_d"),
          .ticket = value("ticket"),
          .seed = value("seed")};
}

// Of sectors 1 to `count`. A folder with no verifying key for that type gets one, and with no SRS, one for 128 proofs.
inline std::vector<filecoin::Seal> simulated_seals(const std::filesystem::path& folder, uint64_t type, size_t count,
                                                   ThreadPool& pool) {
  const filecoin::KeyFolder keys{folder, filecoin::TestKeys::allow};
  const filecoin::PublicInputs first = public_inputs(made_up_seal(type, 1));
  if (!exists(keys.vk_path(first.circuit))) {
    write_file(keys.vk_path(first.circuit), simulated_key(first.partitions[0].size()).encode());
  }
  if (!has_srs(keys)) write_file(srs_path(keys), snarkpack::test_srs(256, pool));

  const groth16::VerifyingKey key = keys.verifying_key(first.circuit);
  std::vector<filecoin::Seal> seals(count);
  pool.for_each(count, [&](size_t i) {
    auto& [statement, proof] = seals[i];
    statement = made_up_seal(type, i + 1);
    for (const std::vector<Fr>& inputs : public_inputs(statement).partitions) {
      std::ranges::copy(simulated_proof(key, inputs, count << 32 | i << 16 | proof.size()).encode(),
                        back_inserter(proof));
    }
  });
  return seals;
}

// As `filprove aggregate` takes them, one on each line.
inline std::string to_list(const std::vector<filecoin::Seal>& seals) {
  std::string text = "[";
  for (const auto& [statement, proof] : seals) {
    text += fmt::format(
        "{}\n"
        R"({{"proof":"{}","public":{{"registered_proof":{},"miner_id":{},"comm_d":"{}","ticket":"{}","seed":"{}",)"
        R"("sectors":[{{"number":{},"comm_r":"{}"}}]}}}})",
        text.size() == 1 ? "" : ",", to_hex(proof), *statement.proof_type, statement.miner, to_hex(statement.comm_d),
        to_hex(statement.ticket), to_hex(statement.seed), statement.sectors[0].number,
        to_hex(statement.sectors[0].comm_r));
  }
  return text + "\n]\n";
}

}  // namespace filprove::test
