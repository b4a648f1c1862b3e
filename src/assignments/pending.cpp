#include "assignments/pending.hpp"

#include "groth16/prover.hpp"
#include "groth16/verifier.hpp"

namespace filprove::assignments {

using groth16::Blinding;

void require_reduced(Blindings blindings) {
  for (const CallerBlinding& blinding : blindings) {
    if (!is_reduced(blinding.r) || !is_reduced(blinding.s)) {
      fail(Fault::usage, "an r or s is not below the field's modulus");
    }
  }
}

Pending::Pending(const Key& key, Batch batch, std::vector<Unblinded> points)
    : key_(key.verifying_key()), points_(std::move(points)) {
  for (const Assignment& assignment : batch) {
    inputs_.emplace_back(assignment.inputs.begin() + 1, assignment.inputs.end());
  }
}

std::optional<std::vector<groth16::ProofBytes>> Pending::finish(Blindings blindings) const {
  std::vector<groth16::ProofBytes> proofs;
  for (size_t k = 0; k < size(); ++k) {
    const Blinding blinding =
        blindings.empty() ? Blinding::fresh() : Blinding::drawn_by_caller(blindings[k].r, blindings[k].s);
    proofs.push_back(finish_unchecked(*key_, points_[k].h, points_[k].sums, blinding));
    if (verify(*key_, inputs_[k], proofs[k]) != groth16::Verdict::valid) return {};
  }
  return proofs;
}

}  // namespace filprove::assignments
