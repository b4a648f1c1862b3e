#include "groth16/derived.hpp"

#include <algorithm>
#include <optional>

namespace filprove::groth16 {
namespace {

using r1cs::Column;
using Terms = std::span<const r1cs::Term>;

bool is_bit_row(Terms a, Terms b) {
  if (a.size() != 2 || b.size() != 1) return false;
  const Column one = Column::one(), x = b[0].column;
  return (a[0].column == one && a[1].column == x) || (a[0].column == x && a[1].column == one);
}

// Empty if it has another variable than those and the constant one.
std::optional<Fr> usual_value(const r1cs::Block& block, Terms terms) {
  Fr sum{};
  for (const auto& [column, coefficient] : terms) {
    const bool is_constant = column == Column::one();
    if (!is_constant && (column.kind() != Column::kAux || !block.usual_aux[column.index()])) return {};
    if (is_constant || block.usual_bits[column.index()]) sum += block.coefficients[coefficient];
  }
  return sum;
}

}  // namespace

Offsets best_offsets(const r1cs::Circuit& circuit) {
  return circuit.has_usual_bits() ? Offsets::of_usual_bits : Offsets::of_zero_bits;
}

RowOffset row_offset(const r1cs::Block& block, size_t row, Offsets offsets) {
  const Terms a = block.a.row(row), b = block.b.row(row);
  if (offsets == Offsets::of_usual_bits && block.has_usual_bits()) {
    const std::optional<Fr> usual_b = usual_value(block, b), usual_a = usual_b ? usual_value(block, a) : std::nullopt;
    if (usual_a) return {*usual_a, *usual_b};
  }
  return {is_bit_row(a, b) ? Fr::one() : Fr{}, Fr{}};
}

void for_each_offset(const r1cs::Circuit& circuit, Offsets offsets, size_t begin, size_t end, ThreadPool& pool,
                     const std::function<void(size_t row, const RowOffset& offset)>& visit) {
  for (const r1cs::Section& section : circuit.sections()) {
    const size_t each = section.block->rows(), first = std::max<size_t>(begin, section.first_row);
    const size_t last = std::max(first, std::min(end, section.first_row + section.copies * each));
    pool.for_ranges(last - first, 1 << 12, [&](size_t from, size_t to) {
      for (size_t row = first + from; row < first + to; ++row) {
        visit(row, row_offset(*section.block, (row - section.first_row) % each, offsets));
      }
    });
  }
}

}  // namespace filprove::groth16
