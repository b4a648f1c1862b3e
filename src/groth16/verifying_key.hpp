// The verifying key, which is a whole .vk file and the start of a .params file:
//
//   α1  β1  β2  γ2  δ1  δ2  count  ic[0] ... ic[count − 1]
//
// The points are uncompressed, and the count is a big-endian u32.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "math/curve.hpp"

namespace filprove::groth16 {

struct VerifyingKey {
  // The largest Filecoin circuit has 25,840.
  static constexpr uint32_t kMaxInputs = 1U << 20;

  G1Affine alpha_g1, beta_g1;
  G2Affine beta_g2, gamma_g2;
  G1Affine delta_g1;
  G2Affine delta_g2;
  std::vector<G1Affine> ic;  // one for each input, the constant one first

  // Reads the start of a .vk or .params file. Throws Fault::key if the file is absent, empty or cut, or if a point is
  // infinity or off the curve. The subgroup is checked for all but ic, where that would take seconds: a key is trusted
  // for its digest.
  static VerifyingKey read(const std::filesystem::path& path);
  static VerifyingKey read(const File& file);

  static constexpr uint64_t encoded_bytes(uint64_t inputs) {
    return (3 + inputs) * G1Affine::kEncodedBytes + 3 * G2Affine::kEncodedBytes + sizeof(uint32_t);
  }
  Bytes encode() const;

  // As parameters.json gives it for a .vk file: the first 32 hex digits of the BLAKE2b-512 of encode().
  std::string digest() const;

  bool operator==(const VerifyingKey&) const = default;
};

}  // namespace filprove::groth16
