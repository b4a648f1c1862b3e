// Keys from a trapdoor that everyone knows: α, β, γ, δ and τ are Fr::named("alpha") and so on. Anyone can forge proofs
// under them.
#pragma once

#include <memory>

#include "base/thread_pool.hpp"
#include "groth16/backend.hpp"
#include "groth16/verifying_key.hpp"

namespace filprove::groth16 {

class KeyScalars;

// Makes each point as it is read, so a backend can load it with no file. The host computes the scalars, and `backend`
// turns them into points. The backend and the pool must outlive it.
class TestKey final : public KeySource {
 public:
  TestKey(std::shared_ptr<const r1cs::Circuit> circuit, Backend& backend, ThreadPool& pool);
  ~TestKey() override;

  // About how much RAM one holds: 32 bytes a row, and its blocks' matrices.
  static uint64_t host_bytes(const r1cs::Circuit& circuit);

  const VerifyingKey& verifying_key() const { return verifying_key_; }

  std::string description() const override { return "the test key"; }
  bool is_computed() const override { return true; }
  void read(List list, uint64_t first, std::span<uint8_t> out) const override;

 private:
  Backend& backend_;
  std::unique_ptr<const KeyScalars> scalars_;
  VerifyingKey verifying_key_;
};

// The same verifying key, from one pass over the rows. It needs no backend and little memory.
VerifyingKey test_verifying_key(const r1cs::Circuit& circuit, ThreadPool& pool);

}  // namespace filprove::groth16
