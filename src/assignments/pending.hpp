// A batch that the device is done with. It refers to nothing else, so it may outlive its key and its prover.
#pragma once

#include <optional>
#include <vector>

#include "assignments/lane.hpp"
#include "groth16/proof.hpp"

namespace filprove::assignments {

// A caller's own r and s. They are read in place, so that no copy is left to wipe.
struct CallerBlinding {
  Fr r, s;
};

// One for each proof, or none to draw them from the system.
using Blindings = std::span<const CallerBlinding>;

// Fails with Fault::usage.
void require_reduced(Blindings blindings);

class Pending {
 public:
  Pending(const Key& key, Batch batch, std::vector<Unblinded> points);

  size_t size() const { return points_.size(); }

  // Blinds and verifies. Empty if any proof fails.
  std::optional<std::vector<groth16::ProofBytes>> finish(Blindings blindings) const;

 private:
  std::shared_ptr<const groth16::VerifyingKey> key_;
  std::vector<std::vector<Fr>> inputs_;  // without the constant one
  std::vector<Unblinded> points_;
};

}  // namespace filprove::assignments
