// A key file of any circuit, before that circuit is known.
#pragma once

#include <array>
#include <filesystem>
#include <memory>

#include "assignments/assignment.hpp"
#include "groth16/key_file.hpp"

namespace filprove::assignments {

class Key {
 public:
  // Reads the verifying key and the lists' lengths. Fails with Fault::key if the file is absent, cut, or no key.
  explicit Key(const std::filesystem::path& path);

  const std::string& name() const { return file_.name(); }
  const std::shared_ptr<const groth16::VerifyingKey>& verifying_key() const { return verifying_key_; }

  // These fail with Fault::key for another circuit. The first reads nothing but the assignment's lengths.
  void require_lengths(const Assignment& assignment) const;
  std::unique_ptr<groth16::KeyFile> source(const r1cs::Circuit& circuit) const;

 private:
  File file_;
  std::shared_ptr<const groth16::VerifyingKey> verifying_key_;
  std::array<uint64_t, groth16::kLists.size()> lengths_{};
};

}  // namespace filprove::assignments
