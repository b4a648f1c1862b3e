#include "cuda/device_circuit.hpp"

#include <algorithm>

#include "r1cs/small_rows.hpp"

namespace filprove::cuda {
namespace {

MaskView place(Bus& bus, Arena& arena, const Mask& mask) {
  return {bus.place(arena, mask.words()), bus.place(arena, mask.word_ranks())};
}

MatrixView place(Bus& bus, Arena& arena, const r1cs::Matrix& matrix) {
  return {bus.place(arena, matrix.row_starts), bus.place(arena, matrix.terms)};
}

struct SectionOffsets {
  SectionOffsets(const r1cs::Section& section, std::optional<groth16::Offsets> offsets, ThreadPool& pool)
      : codes(section.block->rows()), wide(offsets ? section.wide_rows.size() : 0) {
    for (const uint32_t row : section.wide_rows) codes[row] = RowCode::wide();
    if (!offsets) return;
    pool.for_ranges(codes.size(), 1 << 14, [&](size_t begin, size_t end) {
      size_t number = std::ranges::lower_bound(section.wide_rows, begin) - section.wide_rows.begin();
      for (size_t row = begin; row < end; ++row) {
        const auto [a, b] = row_offset(*section.block, row, *offsets);
        if (codes[row].is_wide()) {
          wide[number++] = {to_device(a), to_device(b)};
        } else {
          codes[row] = RowCode::small(*r1cs::small_integer(a), *r1cs::small_integer(b));
        }
      }
    });
  }

  std::vector<RowCode> codes;
  std::vector<WideOffset> wide;
};

SectionView place(Bus& bus, Arena& arena, const r1cs::Section& section, std::optional<groth16::Offsets> kind) {
  const r1cs::Block& block = *section.block;
  const SectionOffsets offsets(section, kind, bus.pool());
  std::vector<int8_t> small_coefficients(block.coefficients.size());
  std::ranges::transform(block.coefficients, small_coefficients.begin(),
                         [](const Fr& value) { return int8_t(r1cs::small_integer(value).value_or(0)); });
  return {.a = place(bus, arena, block.a),
          .b = place(bus, arena, block.b),
          .coefficients = reinterpret_cast<const Scalar*>(bus.place(arena, block.coefficients)),
          .small_coefficients = bus.place(arena, small_coefficients),
          .imports = bus.place(arena, section.imports),
          .wide_rows = bus.place(arena, section.wide_rows),
          .offsets = bus.place(arena, offsets.codes),
          .wide_offsets = kind ? bus.place(arena, offsets.wide) : nullptr,
          .copies = section.copies,
          .rows = block.rows(),
          .wide_row_count = uint32_t(section.wide_rows.size()),
          .import_count = block.imports,
          .inputs = block.inputs,
          .aux = block.aux,
          .first_row = section.first_row,
          .first_input = section.first_input,
          .first_aux = section.first_aux};
}

const Scalar* place_small_values(Bus& bus, Arena& arena) {
  const auto element = [](int value) { return to_device(value < 0 ? -Fr(-value) : Fr(value)); };
  std::vector<Scalar> tables(3 * RowCode::kValues);
  for (int a = r1cs::kLeastSmallValue; a <= r1cs::kMostSmallValue; ++a) {
    for (int b = r1cs::kLeastSmallValue; b <= r1cs::kMostSmallValue; ++b) {
      Scalar* entry = &tables[RowCode::small(a, b).values()];
      entry[0] = element(a), entry[RowCode::kValues] = element(b), entry[2 * RowCode::kValues] = element(a * b);
    }
  }
  return bus.place(arena, tables);
}

}  // namespace

DeviceCircuit::DeviceCircuit(std::shared_ptr<const r1cs::Circuit> circuit, std::optional<groth16::Offsets> offsets,
                             Bus& bus, Arena& arena)
    : circuit_(std::move(circuit)),
      wide_(place(bus, arena, *circuit_->wide())),
      small_values_(place_small_values(bus, arena)) {
  for (const r1cs::Section& section : circuit_->sections()) sections_.push_back(place(bus, arena, section, offsets));
  if (circuit_->has_usual_bits()) usual_bits_ = bus.place(arena, circuit_->usual_bits().words());
  for (size_t i = 0; i < terms_.size(); ++i) {
    const Mask& all = groth16::density(*circuit_, groth16::kLists[i + 1]);
    wide_in_list_[i] = all & *circuit_->wide();
    terms_[i] = {{&all, place(bus, arena, all)}, wide_, {&wide_in_list_[i], place(bus, arena, wide_in_list_[i])}};
  }
}

}  // namespace filprove::cuda
