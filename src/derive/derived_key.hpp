// A derived key, as a backend reads it. Its file has a point for each row and then for each variable, which are the
// lists h and l. The other three lists stay in the official file.
#pragma once

#include <memory>

#include "derive/point_file.hpp"
#include "groth16/key_file.hpp"

namespace filprove::derive {

inline Contents key_contents(const r1cs::Circuit& circuit, const Origin& origin) {
  return {Stage::key, uint64_t{circuit.rows()} + circuit.variables(), origin};
}

class DerivedKey final : public groth16::KeySource {
 public:
  // Fails as a PointFile does, and so also if the file was not derived from that key.
  DerivedKey(const std::filesystem::path& path, std::shared_ptr<const groth16::KeyFile> official,
             const r1cs::Circuit& circuit, ThreadPool& pool);

  const groth16::VerifyingKey& verifying_key() const { return official_->verifying_key(); }

  std::string description() const override { return points_.file().name(); }
  std::string identity() const override { return identity_; }
  groth16::Form form() const override { return groth16::Form::derived; }
  void read(groth16::List list, uint64_t first, std::span<uint8_t> out) const override;

 private:
  std::shared_ptr<const groth16::KeyFile> official_;
  PointFile points_;
  uint64_t h_points_;
  std::string identity_;
};

}  // namespace filprove::derive
