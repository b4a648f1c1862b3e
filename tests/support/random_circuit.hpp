// Seeded random circuits of any size, with witnesses that satisfy them.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "r1cs/circuit.hpp"
#include "r1cs/witness.hpp"

namespace filprove::test {

inline Fr random_fr(std::mt19937_64& random) { return Fr::from_limbs({random(), random(), random(), random()}); }

// A witness's inputs without the constant one, as the verifier takes them.
inline std::vector<Fr> public_inputs(const r1cs::Circuit& circuit, const r1cs::Witness& witness) {
  return {witness.wide().begin() + 1, witness.wide().begin() + circuit.inputs()};
}

struct CircuitShape {
  uint32_t copies = 3;
  uint32_t head_aux = 20;
  uint32_t block_aux = 50;
  uint32_t wide_percent = 30;  // of the aux variables
  uint32_t head_inputs = 2;
  uint32_t block_inputs = 1;
  uint32_t imports = 3;      // of the head's variables, other ones for each copy; at most head_inputs + head_aux
  bool offset_rows = false;  // whether a free bit has (1 − b)·b = 0 instead, as in Filecoin's circuits
  uint32_t usual_aux = 0;    // the first of each copy, which are bits and have usual values
};

// A head and copies of a block. Each aux variable has one row: a free bit has b·(1 − b) = 0, a derived bit is the AND
// of two bits, and a wide variable is the product of two random combinations of earlier variables. So some variables
// are in A alone, some in B alone and some in neither, and a few wide values are zero.
class RandomCircuit {
 public:
  explicit RandomCircuit(const CircuitShape& shape = {}, uint64_t seed = 1)
      : random_(seed), offset_rows_(shape.offset_rows) {
    r1cs::Section head{make_block(1, shape.head_inputs, shape.head_aux, shape.wide_percent), 1, {0}};
    r1cs::Section body{
        make_block(1 + shape.imports, shape.block_inputs, shape.block_aux, shape.wide_percent, shape.usual_aux),
        shape.copies};
    const uint32_t first_aux = 1 + shape.head_inputs + shape.copies * shape.block_inputs;
    for (uint32_t copy = 0; copy < shape.copies; ++copy) {
      body.imports.push_back(0);
      for (uint32_t i = 0; i < shape.imports; ++i) {
        const uint32_t choice = (copy + i) % (shape.head_inputs + shape.head_aux);
        body.imports.push_back(choice < shape.head_inputs ? 1 + choice : first_aux + choice - shape.head_inputs);
      }
    }
    circuit_ = std::make_shared<const r1cs::Circuit>(std::vector{head, body});
  }

  const std::shared_ptr<const r1cs::Circuit>& circuit() const { return circuit_; }

  // The copies for which `is_usual` holds have the usual bits.
  r1cs::Witness witness(uint64_t seed = 1, const std::function<bool(uint32_t copy)>& is_usual = {}) const {
    std::mt19937_64 random(seed);
    r1cs::Witness witness(circuit_->wide());
    witness.wide()[0] = Fr::one();
    for (uint32_t input = 1; input < circuit_->inputs(); ++input) {
      witness.wide()[input] = input % 2 == 0 ? Fr(random() >> 34) : random_fr(random);
    }
    for (const r1cs::Section& section : std::span(circuit_->sections()).first(2)) {
      for (uint32_t copy = 0; copy < section.copies; ++copy)
        solve(section, copy, is_usual && is_usual(copy), random, witness);
    }
    return witness;
  }

 private:
  using Column = r1cs::Column;
  using Terms = std::vector<r1cs::Term>;

  static constexpr uint32_t kOne = 0, kMinusOne = 1, kCoefficients = 8;

  static void append(r1cs::Matrix& matrix, const Terms& terms) {
    matrix.terms.insert(matrix.terms.end(), terms.begin(), terms.end());
    matrix.row_starts.push_back(uint32_t(matrix.terms.size()));
  }

  // One to four of the imports, the inputs and the aux variables before `aux`.
  Terms combination(const r1cs::Block& block, uint32_t aux) {
    Terms terms;
    for (uint64_t left = 1 + random_() % 4; left > 0; --left) {
      const uint64_t kind = random_() % 8;
      Column column(Column::kImport, uint32_t(random_() % block.imports));
      if (kind == 0 && block.inputs > 0) column = {Column::kInput, uint32_t(random_() % block.inputs)};
      if (kind > 1 && aux > 0) column = {Column::kAux, uint32_t(random_() % aux)};
      if (std::ranges::count(terms, column, &r1cs::Term::column) == 0) {
        terms.push_back({column, uint32_t(random_() % kCoefficients)});
      }
    }
    return terms;
  }

  std::shared_ptr<const r1cs::Block> make_block(uint32_t imports, uint32_t inputs, uint32_t aux, uint32_t wide_percent,
                                                uint32_t usual = 0) {
    r1cs::Block block{imports, inputs, aux, BitVector(aux), {Fr::one(), -Fr::one(), Fr(2)}};
    while (block.coefficients.size() < kCoefficients) block.coefficients.push_back(random_fr(random_));
    if (usual != 0) block.usual_aux = block.usual_bits = BitVector(aux);
    std::vector<r1cs::Term> bits;
    for (uint32_t i = 0; i < aux; ++i) {
      const r1cs::Term self{{Column::kAux, i}, kOne};
      Terms a{self}, b{{Column::one(), kOne}, {self.column, kMinusOne}}, c;
      if (offset_rows_) std::swap(a, b);
      if (i >= usual && random_() % 100 < wide_percent) {
        block.wide_aux.set(i);
        a = combination(block, i), b = combination(block, i), c = {self};
      } else {
        if (!bits.empty() && random_() % 3 == 0) {
          a = {bits[random_() % bits.size()]}, b = {bits[random_() % bits.size()]}, c = {self};
        }
        bits.push_back(self);
      }
      if (i < usual) {
        const auto usual_value = [&](const Terms& one) { return block.usual_bits[one[0].column.index()]; };
        block.usual_aux.set(i);
        if (c.empty() ? random_() % 2 == 0 : usual_value(a) && usual_value(b)) block.usual_bits.set(i);
      }
      append(block.a, a), append(block.b, b), append(block.c, c);
    }
    return std::make_shared<const r1cs::Block>(std::move(block));
  }

  static void solve(const r1cs::Section& section, uint32_t copy, bool is_usual, std::mt19937_64& random,
                    r1cs::Witness& witness) {
    const r1cs::Block& block = *section.block;
    const auto dot = [&](std::span<const r1cs::Term> row) {
      Fr sum{};
      for (const auto& term : row)
        sum += block.coefficients[term.coefficient] * witness[section.variable(copy, term.column)];
      return sum;
    };
    for (uint32_t i = 0; i < block.aux; ++i) {
      const uint32_t variable = section.variable(copy, {Column::kAux, i});
      const bool keeps_usual = is_usual && block.has_usual_bits() && block.usual_aux[i];
      const Fr value = block.c.row(i).empty() ? Fr(keeps_usual ? block.usual_bits[i] : random() % 2)
                                              : dot(block.a.row(i)) * dot(block.b.row(i));
      if (block.wide_aux[i]) {
        witness.wide()[witness.wide_mask().rank(variable)] = value;
      } else if (!value.is_zero()) {
        witness.bits().set(variable);
      }
    }
  }

  std::mt19937_64 random_;
  bool offset_rows_;
  std::shared_ptr<const r1cs::Circuit> circuit_;
};

}  // namespace filprove::test
