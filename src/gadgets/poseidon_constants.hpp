// Poseidon's constants for a state of t elements, in the optimised form of the paper's appendix B.
//
// A round is defined as: add t keys, apply x^5 to every element (a full round) or to the first (a partial round), and
// multiply by the matrix M. Here each key is moved back through M to follow the S-box before it, which leaves one key
// to a partial round; and M is factored so that a partial round takes 2t − 1 multiplications instead of t².
#pragma once

#include <cstddef>
#include <vector>

#include "math/fr.hpp"

namespace filprove::gadgets {

struct PoseidonConstants {
  using Vector = std::vector<Fr>;
  using Matrix = std::vector<Vector>;  // by rows; it multiplies a column vector

  static constexpr size_t kFullRounds = 8;  // half before the partial rounds and half after

  // The identity, but for its first row and column.
  struct PartialRound {
    Fr key;
    Vector first_row;
    Vector below_corner;
  };

  PoseidonConstants(size_t width, size_t partial_round_count);

  Vector initial_keys;
  Matrix full_keys;  // for each full round; those of the last are zero
  Matrix mds;
  Matrix before_partial;  // takes the place of M in the last full round before the partial ones
  std::vector<PartialRound> partial_rounds;
};

}  // namespace filprove::gadgets
