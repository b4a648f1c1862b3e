// A proof's r and s. Whoever learns them, or sees them used twice, learns about the witness.
#pragma once

#include "math/fr.hpp"

namespace filprove::groth16 {

// They cannot be copied, and are wiped when this object ends.
class Blinding {
 public:
  // From the system's generator. Draw one for every proof and every retry.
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

 private:
  Blinding();
  Blinding(const Fr& r, const Fr& s) : r_(r), s_(s) {}

  Fr r_, s_;
};

}  // namespace filprove::groth16
