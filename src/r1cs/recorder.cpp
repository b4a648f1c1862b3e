#include "r1cs/recorder.hpp"

namespace filprove::r1cs {

Recorder::Recorder(Position start) : start_(start) { block_.coefficients = {Fr::one()}; }

void Recorder::add(const Row& row) {
  append(block_.a, row.a);
  append(block_.b, row.b);
  append(block_.c, row.c);
}

std::shared_ptr<const Block> Recorder::finish(Position end) {
  block_.imports = uint32_t(imports_.size());
  block_.inputs = end.inputs - start_.inputs;
  block_.aux = end.aux - start_.aux;
  block_.wide_aux = BitVector(block_.aux);
  for (const uint32_t index : wide_) block_.wide_aux.set(index);
  if (!usual_.empty()) block_.usual_aux = block_.usual_bits = BitVector(block_.aux);
  for (const auto& [index, value] : usual_) {
    if (!block_.wide_aux[index]) block_.usual_aux.set(index);
    if (value) block_.usual_bits.set(index);
  }
  return std::make_shared<const Block>(std::move(block_));
}

Column Recorder::column(Variable variable) {
  if (variable == Variable::one()) return Column::one();
  const uint32_t first = variable.is_input() ? start_.inputs : start_.aux;
  if (variable.index() >= first) return {variable.is_input() ? Column::kInput : Column::kAux, variable.index() - first};

  const auto [entry, is_new] = import_indices_.try_emplace(variable, uint32_t(imports_.size()));
  if (is_new) imports_.push_back(variable);
  return {Column::kImport, entry->second};
}

uint32_t Recorder::coefficient(const Fr& value) {
  if (value == block_.coefficients[0]) return 0;
  const auto [entry, is_new] = coefficient_indices_.try_emplace(value, uint32_t(block_.coefficients.size()));
  if (is_new) block_.coefficients.push_back(value);
  return entry->second;
}

void Recorder::append(Matrix& matrix, const Sum& sum) {
  merged_.clear();
  for (const Sum::Entry& entry : sum.entries()) {
    const Column place = column(entry.variable);
    std::vector<uint32_t>& slots = slots_[place.kind()];
    if (place.index() >= slots.size()) slots.resize(2 * size_t{place.index()} + 1);

    uint32_t& slot = slots[place.index()];
    if (slot < merged_.size() && merged_[slot].column == place) {
      merged_[slot].coefficient += entry.coefficient;
    } else {
      slot = uint32_t(merged_.size());
      merged_.push_back({place, entry.coefficient});
    }
  }
  for (const Merged& term : merged_) {
    if (!term.coefficient.is_zero()) matrix.terms.push_back({term.column, coefficient(term.coefficient)});
  }
  matrix.row_starts.push_back(uint32_t(matrix.terms.size()));
}

}  // namespace filprove::r1cs
