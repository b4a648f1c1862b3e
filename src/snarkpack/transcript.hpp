// The verifier's challenges, by Fiat and Shamir. Prover and verifier make the same calls, in the order below, and each
// reads only what the prover has fixed by then.
#pragma once

#include "snarkpack/aggregate.hpp"
#include "snarkpack/context.hpp"

namespace filprove::snarkpack {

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
