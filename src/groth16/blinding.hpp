// The two secret scalars that blind a proof. Whoever learns them, or sees them used twice, learns about the witness.
#pragma once

#include "math/fr.hpp"

namespace filprove::groth16 {

// They cannot be copied, and are wiped when this object ends.
class Blinding {
 public:
  // From the system's generator, and not zero. Draw one for every proof and every retry.
  static Blinding fresh();

  // For a program that embeds the prover and draws its own, as bellperson does.
  static Blinding drawn_by_caller(const Fr& r, const Fr& s) { return {r, s}; }

  // Only tests may call it.
  static Blinding fixed_for_tests(const Fr& r, const Fr& s) { return {r, s}; }

  Blinding(const Blinding&) = delete;
  Blinding& operator=(const Blinding&) = delete;
  ~Blinding();

  const Fr& r() const { return r_; }
  const Fr& s() const { return s_; }

  // If so, nobody expects certain bytes of the proof.
  bool is_fresh() const { return is_fresh_; }

 private:
  Blinding();
  Blinding(const Fr& r, const Fr& s) : r_(r), s_(s) {}

  Fr r_, s_;
  bool is_fresh_ = false;
};

}  // namespace filprove::groth16
