#pragma once

#include <filesystem>

#include "groth16/key_file.hpp"

namespace filprove::test {

// A key file of the right shape that takes no time to make and no room on the disk: the verifying key is all
// generators, and the lists are holes. It opens, and does not load.
inline void write_hollow_key(const std::filesystem::path& path, const r1cs::Circuit& circuit) {
  const G1Affine g1 = G1::generator().affine();
  const G2Affine g2 = G2::generator().affine();
  const groth16::KeyLayout layout(circuit);
  OutputFile output(path, Existing::refuse);
  const File& file = output.file();
  file.write_at(0, groth16::VerifyingKey{g1, g1, g2, g2, g1, g2, std::vector(circuit.inputs(), g1)}.encode());
  for (const groth16::List list : groth16::kLists) {
    const uint64_t n = layout.length(list);
    file.write_at(layout.count_offset(list), Bytes{uint8_t(n >> 24), uint8_t(n >> 16), uint8_t(n >> 8), uint8_t(n)});
  }
  file.write_at(layout.file_bytes() - 1, Bytes{0});
  output.commit();
}

}  // namespace filprove::test
