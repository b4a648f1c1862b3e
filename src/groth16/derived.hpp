// The quotient under a derived key. Let D send the values of f on the domain to those of X·f′(X), and let o be one on
// the rows that has_offset() picks. Then the key's list h is multiplied by
//
//   s = (a − o)∘Db + b∘Da   for the rows,   and z   for the inputs.
//
// That takes four transforms, and s is zero wherever a − o and b both are. What it leaves out of H is linear in z, and
// the key holds it in l and in the inputs' points. docs/derived-key.md has the proof.
//
// Kernels include this header.
#pragma once

#include <cstdint>

#include "r1cs/column.hpp"

namespace filprove::groth16 {

struct RowTerms {
  const r1cs::Term* terms;
  uint32_t count;
};

// Picks the rows of the shape (1 − x)·x, which then vanish whenever x = 0. Proofs are right for any choice of rows, if
// the key was derived for the same: a change here needs a new version of the file's format.
constexpr bool has_offset(RowTerms a, RowTerms b) {
  if (a.count != 2 || b.count != 1) return false;
  const r1cs::Column one = r1cs::Column::one(), x = b.terms[0].column;
  return (a.terms[0].column == one && a.terms[1].column == x) || (a.terms[0].column == x && a.terms[1].column == one);
}

}  // namespace filprove::groth16
