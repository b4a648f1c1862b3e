#include "filecoin/verify.hpp"

#include "base/error.hpp"
#include "groth16/verifier.hpp"

namespace filprove::filecoin {

void require_valid(const PublicInputs& inputs, ByteView proof, const KeyFolder& keys) {
  const size_t expected = inputs.partitions.size() * groth16::kProofBytes;
  if (proof.size() != expected) {
    fail(Fault::input, "the proof has {} bytes, but this {} proof takes {} raw bytes: {} for each partition",
         proof.size(), inputs.circuit.name(), expected, groth16::kProofBytes);
  }
  const groth16::VerifyingKey key = keys.verifying_key(inputs.circuit);
  for (size_t k = 0; k < inputs.partitions.size(); ++k) {
    const groth16::ProofView bytes = proof.subspan(k * groth16::kProofBytes).first<groth16::kProofBytes>();
    const groth16::Verdict verdict = groth16::verify(key, inputs.partitions[k], bytes);
    if (verdict == groth16::Verdict::valid) continue;
    fail(Fault::input, "the proof is invalid: partition {} {}", k,
         verdict == groth16::Verdict::malformed ? "is not three points of the right groups"
                                                : "does not prove these public values under this key");
  }
}

}  // namespace filprove::filecoin
