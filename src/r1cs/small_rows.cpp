#include "r1cs/small_rows.hpp"

#include <algorithm>
#include <array>

namespace filprove::r1cs {

std::optional<int> small_integer(const Fr& value) {
  if (value.is_zero()) return 0;
  static const auto kValues = [] {
    std::array<Fr, kMostSmallValue - kLeastSmallValue + 1> values{-Fr(-kLeastSmallValue)};
    for (size_t i = 1; i < values.size(); ++i) values[i] = values[i - 1] + Fr::one();
    return values;
  }();
  const auto found = std::ranges::find(kValues, value);
  return found != kValues.end() ? std::optional(int(found - kValues.begin()) + kLeastSmallValue) : std::nullopt;
}

std::vector<uint32_t> wide_rows(const Section& section, const Mask& wide_variables) {
  const Block& block = *section.block;
  std::vector<std::optional<int>> coefficients(block.coefficients.size());
  std::ranges::transform(block.coefficients, coefficients.begin(), small_integer);
  BitVector wide_imports(block.imports);
  for (size_t i = 0; i < section.imports.size(); ++i) {
    if (wide_variables[section.imports[i]]) wide_imports.set(i % block.imports);
  }

  const auto is_bit = [&](Column column) {
    if (column.kind() == Column::kInput) return false;
    return !(column.kind() == Column::kAux ? block.wide_aux : wide_imports)[column.index()];
  };
  const auto is_small = [&](std::span<const Term> terms) {
    int least = 0, most = 0;
    for (const auto& [column, coefficient] : terms) {
      const std::optional<int> factor = coefficients[coefficient];
      const bool is_constant = column == Column::one();
      if (!factor || !(is_constant || is_bit(column))) return false;
      least += is_constant ? *factor : std::min(*factor, 0);
      most += is_constant ? *factor : std::max(*factor, 0);
    }
    return kLeastSmallValue <= least && most <= kMostSmallValue;
  };

  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < block.rows(); ++row) {
    if (!is_small(block.a.row(row)) || !is_small(block.b.row(row))) rows.push_back(row);
  }
  return rows;
}

}  // namespace filprove::r1cs
