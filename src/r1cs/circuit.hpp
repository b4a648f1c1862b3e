// A rank-1 constraint system (A z) ∘ (B z) = C z, stored as copies of a few blocks.
//
// The variables z are the inputs, beginning with the constant one, and then the aux variables. A circuit is a list of
// sections, each some copies of one block, which take up rows, inputs and aux variables in order. A Filecoin circuit
// has a head, one copy for each challenge or sector, and the closing rows.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/bit_vector.hpp"
#include "math/fr.hpp"
#include "r1cs/column.hpp"

namespace filprove::r1cs {

// A sparse matrix by rows. No row has a zero coefficient, or a column twice.
struct Matrix {
  std::vector<uint32_t> row_starts{0};  // one for each row, then terms.size()
  std::vector<Term> terms;

  std::span<const Term> row(size_t i) const { return {terms.data() + row_starts[i], terms.data() + row_starts[i + 1]}; }
};

struct Block {
  uint32_t imports = 1;  // import 0 is the constant one
  uint32_t inputs = 0;
  uint32_t aux = 0;
  BitVector wide_aux;            // the aux variables that may be more than a bit
  std::vector<Fr> coefficients;  // what the terms refer to; entry 0 is one
  Matrix a, b, c;

  // The aux bits that have a usual value, and those values. Both may be empty. Any witness may differ from them, and
  // one that does not is quicker to prove.
  BitVector usual_aux, usual_bits;

  bool has_usual_bits() const { return usual_aux.size() != 0; }
  uint32_t rows() const { return uint32_t(a.row_starts.size() - 1); }
};

struct Section {
  std::shared_ptr<const Block> block;
  uint32_t copies = 1;
  std::vector<uint32_t> imports;  // block->imports for each copy: distinct indices into z

  // Where copy 0 begins. Circuit's constructor sets these; the last two are indices into z.
  uint32_t first_row = 0;
  uint32_t first_input = 0;
  uint32_t first_aux = 0;

  std::vector<uint32_t> wide_rows;  // The constructor sets these too. See small_rows.hpp.

  // The index into z that a column stands for in one copy.
  uint32_t variable(uint32_t copy, Column column) const {
    switch (column.kind()) {
      case Column::kAux:
        return first_aux + copy * block->aux + column.index();
      case Column::kInput:
        return first_input + copy * block->inputs + column.index();
      default:
        return imports[size_t{copy} * block->imports + column.index()];
    }
  }
};

// What can be told of a circuit from its assignments, without its matrices.
struct Outline {
  uint32_t rows = 0;  // with the closing rows
  BitVector inputs_in_b, aux_in_a, aux_in_b;

  bool operator==(const Outline&) const = default;
};

class Circuit {
 public:
  // Places the sections one after another, and adds a last one with Groth16's closing rows: x·0 = 0 for each input x.
  explicit Circuit(std::vector<Section> sections);

  // A circuit with no sections. It serves to load a key, for a prover whose caller evaluates the rows.
  Circuit(const Outline& outline, const BitVector& wide_aux);

  const std::vector<Section>& sections() const { return sections_; }

  uint32_t inputs() const { return inputs_; }  // with the constant one
  uint32_t aux() const { return aux_; }
  uint32_t variables() const { return inputs_ + aux_; }
  uint32_t rows() const { return rows_; }  // with the closing rows
  unsigned domain_log2() const { return std::bit_width(rows_ - 1); }

  // Subsets of z. The wide variables are the inputs and the aux variables that may be more than a bit.
  const std::shared_ptr<const Mask>& wide() const { return wide_; }
  const Mask& aux_mask() const { return aux_mask_; }
  const Mask& in_a() const { return in_a_; }  // the variables that some row of A uses
  const Mask& in_b() const { return in_b_; }

  // The blocks' usual bits for all of z, with zeros elsewhere.
  bool has_usual_bits() const { return usual_bits_.size() != 0; }
  const BitVector& usual_bits() const { return usual_bits_; }

 private:
  std::vector<Section> sections_;
  uint32_t inputs_ = 1;
  uint32_t aux_ = 0;
  uint32_t rows_ = 0;
  std::shared_ptr<const Mask> wide_;
  Mask aux_mask_, in_a_, in_b_;
  BitVector usual_bits_;
};

}  // namespace filprove::r1cs
