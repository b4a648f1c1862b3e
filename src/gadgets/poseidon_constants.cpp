#include "gadgets/poseidon_constants.hpp"

#include <cstdint>
#include <optional>
#include <utility>

#include "gadgets/dot_product.hpp"

namespace filprove::gadgets {
namespace {

using Vector = PoseidonConstants::Vector;
using Matrix = PoseidonConstants::Matrix;

// The paper's source of round keys: an 80-bit Grain LFSR, seeded with the parameters.
class Grain {
 public:
  Grain(size_t width, size_t partial_rounds) {
    const std::pair<uint64_t, unsigned> fields[] = {{1, 2},
                                                    {1, 4},
                                                    {Fr::kBits, 12},
                                                    {width, 12},
                                                    {PoseidonConstants::kFullRounds, 10},
                                                    {partial_rounds, 10},
                                                    {(1U << 30) - 1, 30}};
    for (const auto& [value, bits] : fields) state_ = state_ << bits | value;
    for (int i = 0; i < 160; ++i) step();
  }

  Fr next() {
    for (;;) {
      Bytes32 bytes{};
      for (unsigned i = Fr::kBits; i-- > 0;) bytes[i / 8] |= next_bit() << (i % 8);
      if (const std::optional<Fr> value = Fr::from_le_bytes(bytes)) return *value;
    }
  }

 private:
  unsigned step() {
    unsigned bit = 0;
    for (const unsigned tap : {0, 13, 23, 38, 51, 62}) bit ^= unsigned(state_ >> (79 - tap)) & 1;
    state_ = state_ << 1 | bit;
    return bit;
  }

  // Of each pair of bits, the first says whether to keep the second.
  unsigned next_bit() {
    while (step() == 0) step();
    return step();
  }

  __uint128_t state_ = 0;
};

Vector operator*(const Matrix& matrix, const Vector& vector) {
  Vector product;
  for (const Vector& row : matrix) product.push_back(dot_product(vector.data(), row));
  return product;
}

// Rows and columns from `first` on of the symmetric Cauchy matrix 1 / (i + j + width).
Matrix cauchy(size_t width, size_t first) {
  Matrix matrix(width - first);
  for (size_t i = first; i < width; ++i) {
    for (size_t j = first; j < width; ++j) matrix[i - first].emplace_back(i + j + width);
    invert_all(matrix[i - first]);
  }
  return matrix;
}

// Gauss–Jordan in place. No pivot is zero, because no minor of a Cauchy matrix is.
Matrix inverse(Matrix matrix) {
  for (size_t pivot = 0; pivot < matrix.size(); ++pivot) {
    const Fr scale = std::exchange(matrix[pivot][pivot], Fr::one()).inverse();
    for (Fr& entry : matrix[pivot]) entry *= scale;
    for (size_t i = 0; i < matrix.size(); ++i) {
      if (i == pivot) continue;
      const Fr factor = std::exchange(matrix[i][pivot], Fr{});
      for (size_t j = 0; j < matrix.size(); ++j) matrix[i][j] -= factor * matrix[pivot][j];
    }
  }
  return matrix;
}

// From the last round to the first. What a partial round's S-box does not touch passes on to the round before.
void place_keys(PoseidonConstants& constants) {
  constexpr size_t kHalf = PoseidonConstants::kFullRounds / 2;
  const size_t width = constants.mds.size(), partial = constants.partial_rounds.size();
  Grain grain(width, partial);
  Matrix keys(2 * kHalf + partial, Vector(width));
  for (Vector& round : keys) {
    for (Fr& key : round) key = grain.next();
  }

  const Matrix undo = inverse(constants.mds);
  constants.full_keys.assign(2 * kHalf, Vector(width));
  for (size_t round = keys.size() - 1; round-- > 0;) {
    const Vector moved = undo * keys[round + 1];
    if (round < kHalf || round >= kHalf + partial) {
      constants.full_keys[round < kHalf ? round : round - partial] = moved;
    } else {
      constants.partial_rounds[round - kHalf].key = moved[0];
      for (size_t i = 1; i < width; ++i) keys[round][i] += moved[i];
    }
  }
  constants.initial_keys = keys[0];
}

// With M = (m vᵀ; v N), the k-th partial round from the end has the first row (m, N^−k·v) and below it N^(k−1)·v. The
// factor diag(1, N^k) that is left over commutes with a partial round's S-box, and so ends in the full round before.
void factor_matrix(PoseidonConstants& constants) {
  const size_t width = constants.mds.size();
  const Matrix minor = cauchy(width, 1), minor_inverse = inverse(minor);
  Matrix lower_columns;  // of diag(1, N^k)·M
  for (const Vector& row : constants.mds) lower_columns.emplace_back(row.begin() + 1, row.end());

  Vector row = lower_columns[0];
  for (size_t round = constants.partial_rounds.size(); round-- > 0;) {
    PoseidonConstants::PartialRound& sparse = constants.partial_rounds[round];
    row = minor_inverse * row;
    sparse.first_row = row;
    sparse.first_row.insert(sparse.first_row.begin(), constants.mds[0][0]);
    sparse.below_corner = lower_columns[0];
    for (Vector& column : lower_columns) column = minor * column;
  }

  constants.before_partial = constants.mds;
  for (size_t i = 1; i < width; ++i) {
    for (size_t j = 0; j < width; ++j) constants.before_partial[i][j] = lower_columns[j][i - 1];
  }
}

}  // namespace

PoseidonConstants::PoseidonConstants(size_t width, size_t partial_round_count)
    : mds(cauchy(width, 0)), partial_rounds(partial_round_count) {
  place_keys(*this);
  factor_matrix(*this);
}

}  // namespace filprove::gadgets
