#include "groth16/pending.hpp"

#include "groth16/prover.hpp"
#include "groth16/verifier.hpp"

namespace filprove::groth16 {

std::optional<ProofBytes> finish(const VerifyingKey& key, std::span<const Fr> inputs, const Points& points,
                                 const CallerBlinding* blinding, ThreadPool* pool) {
  const ProofBytes proof =
      finish_unchecked(key, points.h, points.sums,
                       blinding != nullptr ? Blinding::drawn_by_caller(blinding->r, blinding->s) : Blinding::fresh());
  if (verify(key, inputs, proof, pool) != Verdict::valid) return {};
  return proof;
}

std::optional<std::vector<ProofBytes>> Pending::finish(Blindings blindings) const {
  std::vector<ProofBytes> proofs;
  for (size_t k = 0; k < size(); ++k) {
    const auto proof = groth16::finish(*key, inputs[k], points[k], blindings.empty() ? nullptr : &blindings[k]);
    if (!proof) return {};
    proofs.push_back(*proof);
  }
  return proofs;
}

}  // namespace filprove::groth16
