// The verifier's challenges, by Fiat and Shamir. Prover and verifier make the same calls, in the order below, and each
// reads only what the prover has fixed by then.
#pragma once

#include "snarkpack/aggregate.hpp"

namespace filprove::snarkpack {

// V2 also hashes the first round's cross terms, and what the last round leaves.
enum class Version { v1 = 1, v2 = 2 };

// What an aggregate is bound to, beside its proofs.
struct Context {
  Version version = Version::v2;
  Bytes32 digest{};  // It must determine every public input, as the transcript does not hash those.
};

// No challenge is 0 or 1.
class Transcript {
 public:
  explicit Transcript(const Context& context) : context_(context) {}

  Fr weight(const Aggregate& proof);  // r, from the commitments
  void bind_claims(const Aggregate& proof);
  Fr fold(const Round& round);                     // y_j, once for each round
  Fr opening_point(const Aggregate& proof) const;  // z

 private:
  Context context_;
  Fr commitments_{}, r_{}, y_{};
  size_t rounds_ = 0;
};

}  // namespace filprove::snarkpack
