// Proofs that a device is done with, and that wait for their r and s.
#pragma once

#include <optional>
#include <vector>

#include "base/thread_pool.hpp"
#include "groth16/backend.hpp"
#include "groth16/proof.hpp"
#include "groth16/verifying_key.hpp"

namespace filprove::groth16 {

// What a backend makes of one witness. It is not blinded, so it must not leave the process.
struct Points {
  G1 h;
  Sums sums;
};

// A caller's own r and s. They are read in place, so that no copy is left to wipe.
struct CallerBlinding {
  Fr r, s;
};

// One for each proof, or none to draw them from the system.
using Blindings = std::span<const CallerBlinding>;

// Blinds a proof, and verifies its bytes. Empty if it is wrong. The inputs are without the constant one.
std::optional<ProofBytes> finish(const VerifyingKey& key, std::span<const Fr> inputs, const Points& points,
                                 const CallerBlinding* blinding = nullptr, ThreadPool* pool = nullptr);

// A batch of them. It refers to nothing else, so it may outlive its key and its prover.
struct Pending {
  size_t size() const { return points.size(); }

  // Empty if any proof is wrong.
  std::optional<std::vector<ProofBytes>> finish(Blindings blindings) const;

  std::shared_ptr<const VerifyingKey> key;
  std::vector<std::vector<Fr>> inputs;
  std::vector<Points> points;
};

}  // namespace filprove::groth16
