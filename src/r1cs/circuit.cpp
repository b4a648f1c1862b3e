#include "r1cs/circuit.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "r1cs/small_rows.hpp"

namespace filprove::r1cs {
namespace {

// ORs `source` into `target`, from bit `first` on.
void overlay(BitVector& target, size_t first, const BitVector& source) {
  const std::span<uint64_t> words = target.words().subspan(first / 64);
  const unsigned shift = first % 64;
  for (size_t i = 0; i < source.words().size(); ++i) {
    const uint64_t word = source.words()[i];
    words[i] |= word << shift;
    if (shift != 0 && word >> (64 - shift) != 0) words[i + 1] |= word >> (64 - shift);
  }
}

BitVector bit_range(size_t size, size_t begin, size_t end) {
  BitVector bits(size);
  for (size_t i = begin; i < end;) {
    const size_t count = std::min(end - i, 64 - i % 64);
    bits.words()[i / 64] |= ~uint64_t{0} >> (64 - count) << (i % 64);
    i += count;
  }
  return bits;
}

// The variables that some row of one matrix uses. Each block's terms are read once, however many copies it has.
Mask used_by(const Circuit& circuit, Matrix Block::* matrix) {
  BitVector used(circuit.variables());
  for (const Section& section : circuit.sections()) {
    const Block& block = *section.block;
    std::array own{BitVector(block.aux), BitVector(block.inputs), BitVector(block.imports)};  // by Column::Kind
    for (const Term& term : (block.*matrix).terms) own[term.column.kind()].set(term.column.index());

    for (uint32_t copy = 0; copy < section.copies; ++copy) {
      overlay(used, section.variable(copy, {Column::kAux, 0}), own[Column::kAux]);
      overlay(used, section.variable(copy, {Column::kInput, 0}), own[Column::kInput]);
      for (uint32_t i = 0; i < block.imports; ++i) {
        if (own[Column::kImport][i]) used.set(section.variable(copy, {Column::kImport, i}));
      }
    }
  }
  return Mask(std::move(used));
}

// Adds one of the blocks' sets of aux variables, for every copy.
BitVector with_aux(BitVector all, const Circuit& circuit, BitVector Block::* aux) {
  for (const Section& section : circuit.sections()) {
    for (uint32_t copy = 0; copy < section.copies; ++copy) {
      overlay(all, section.variable(copy, {Column::kAux, 0}), (*section.block).*aux);
    }
  }
  return all;
}

Mask join(const BitVector& inputs, const BitVector& aux) {
  BitVector both(inputs.size() + aux.size());
  overlay(both, 0, inputs);
  overlay(both, inputs.size(), aux);
  return Mask(std::move(both));
}

Section closing_rows(uint32_t inputs) {
  auto block = std::make_shared<Block>();
  block->imports = inputs;
  block->coefficients = {Fr::one()};
  for (uint32_t i = 0; i < inputs; ++i) {
    block->a.terms.push_back({{Column::kImport, i}, 0});
    block->a.row_starts.push_back(i + 1);
  }
  block->b.row_starts.resize(inputs + 1);
  block->c.row_starts.resize(inputs + 1);

  Section section{.block = std::move(block), .imports = std::vector<uint32_t>(inputs)};
  std::iota(section.imports.begin(), section.imports.end(), 0);
  return section;
}

// Moves `next` past `copies` runs of `each`, and returns where they begin.
uint32_t take(uint32_t& next, uint32_t copies, uint32_t each) {
  const uint64_t end = next + uint64_t{copies} * each;
  if (end > std::numeric_limits<uint32_t>::max()) fail(Fault::internal, "a circuit has 2^32 or more rows or variables");
  return std::exchange(next, uint32_t(end));
}

}  // namespace

Circuit::Circuit(std::vector<Section> sections) : sections_(std::move(sections)) {
  for (Section& section : sections_) {
    if (section.imports.size() != size_t{section.copies} * section.block->imports) {
      fail(Fault::internal, "a section does not list every import of every copy");
    }
    section.first_input = take(inputs_, section.copies, section.block->inputs);
  }
  sections_.push_back(closing_rows(inputs_));
  sections_.back().first_input = inputs_;

  uint32_t next_variable = inputs_;
  for (Section& section : sections_) {
    section.first_row = take(rows_, section.copies, section.block->rows());
    section.first_aux = take(next_variable, section.copies, section.block->aux);
  }
  aux_ = next_variable - inputs_;

  wide_ = std::make_shared<const Mask>(with_aux(bit_range(variables(), 0, inputs_), *this, &Block::wide_aux));
  aux_mask_ = Mask(bit_range(variables(), inputs_, variables()));
  in_a_ = used_by(*this, &Block::a);
  in_b_ = used_by(*this, &Block::b);
  for (Section& section : sections_) section.wide_rows = wide_rows(section, *wide_);
  if (std::ranges::any_of(sections_, [](const Section& section) { return section.block->has_usual_bits(); })) {
    usual_bits_ = with_aux(BitVector(variables()), *this, &Block::usual_bits);
  }
}

Circuit::Circuit(const Outline& outline, const BitVector& wide_aux)
    : inputs_(uint32_t(outline.inputs_in_b.size())), aux_(uint32_t(wide_aux.size())), rows_(outline.rows) {
  const BitVector every_input = bit_range(inputs_, 0, inputs_);
  wide_ = std::make_shared<const Mask>(join(every_input, wide_aux));
  aux_mask_ = Mask(bit_range(variables(), inputs_, variables()));
  in_a_ = join(every_input, outline.aux_in_a);
  in_b_ = join(outline.inputs_in_b, outline.aux_in_b);
}

}  // namespace filprove::r1cs
