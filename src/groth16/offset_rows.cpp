#include "groth16/offset_rows.hpp"

#include "groth16/derived.hpp"

namespace filprove::groth16 {

BitVector offset_rows(const r1cs::Circuit& circuit) {
  const auto terms = [](std::span<const r1cs::Term> row) { return RowTerms{row.data(), uint32_t(row.size())}; };
  BitVector rows(circuit.rows());
  for (const r1cs::Section& section : circuit.sections()) {
    const r1cs::Block& block = *section.block;
    for (uint32_t row = 0; row < block.rows(); ++row) {
      if (!has_offset(terms(block.a.row(row)), terms(block.b.row(row)))) continue;
      for (uint32_t copy = 0; copy < section.copies; ++copy) rows.set(section.first_row + copy * block.rows() + row);
    }
  }
  return rows;
}

}  // namespace filprove::groth16
