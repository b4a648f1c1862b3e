// A key file of any circuit, before that circuit is known.
#pragma once

#include <array>
#include <filesystem>
#include <memory>

#include "groth16/key_file.hpp"

namespace filprove::groth16 {

class UnboundKey {
 public:
  // Reads the verifying key and the lists' lengths. Fails with Fault::key if the file is absent, cut, or no key.
  explicit UnboundKey(const std::filesystem::path& path);

  const std::string& name() const { return file_.name(); }
  const std::shared_ptr<const VerifyingKey>& verifying_key() const { return verifying_key_; }

  // These fail with Fault::key for another circuit. The first reads nothing.
  void require_lengths(size_t inputs, size_t aux, size_t rows) const;
  std::unique_ptr<KeyFile> source(const r1cs::Circuit& circuit) const;

 private:
  File file_;
  std::shared_ptr<const VerifyingKey> verifying_key_;
  std::array<uint64_t, kLists.size()> lengths_{};
};

}  // namespace filprove::groth16
