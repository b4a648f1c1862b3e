// A witness spelled out as bellperson's synthesis would leave it.
#pragma once

#include <vector>

#include "cpu/quotient.hpp"
#include "groth16/backend.hpp"

namespace filprove::test {

struct Assigned {
  Assigned(const r1cs::Circuit& circuit, const r1cs::Witness& witness, ThreadPool& pool)
      : outline{circuit.rows(), slice(circuit.in_b(), 0, circuit.inputs()),
                slice(circuit.in_a(), circuit.inputs(), circuit.aux()),
                slice(circuit.in_b(), circuit.inputs(), circuit.aux())},
        wide_aux(slice(*circuit.wide(), circuit.inputs(), circuit.aux())) {
    const cpu::Rows padded = cpu::evaluate_rows(circuit, witness, pool);
    a.assign(padded.a.begin(), padded.a.begin() + circuit.rows());
    b.assign(padded.b.begin(), padded.b.begin() + circuit.rows());
    for (size_t i = 0; i < a.size(); ++i) c.push_back(a[i] * b[i]);
    for (size_t v = 0; v < circuit.variables(); ++v) (v < circuit.inputs() ? inputs : aux).push_back(witness[v]);
    c.shrink_to_fit(), inputs.shrink_to_fit(), aux.shrink_to_fit();  // so that a sanitizer sees any read past them
  }

  groth16::RowValues rows() const { return {a, b, c}; }

  static BitVector slice(const Mask& mask, size_t first, size_t size) {
    BitVector bits(size);
    for (size_t i = 0; i < size; ++i) {
      if (mask[first + i]) bits.set(i);
    }
    return bits;
  }

  r1cs::Outline outline;
  BitVector wide_aux;
  std::vector<Fr> a, b, c, inputs, aux;
};

}  // namespace filprove::test
