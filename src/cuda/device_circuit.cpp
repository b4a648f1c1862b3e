#include "cuda/device_circuit.hpp"

#include <algorithm>

#include "groth16/plan.hpp"

namespace filprove::cuda {
namespace {

MaskView place(Bus& bus, Arena& arena, const Mask& mask) {
  return {bus.place(arena, mask.words()), bus.place(arena, mask.word_ranks())};
}

MatrixView place(Bus& bus, Arena& arena, const r1cs::Matrix& matrix) {
  return {bus.place(arena, matrix.row_starts), bus.place(arena, matrix.terms)};
}

SectionView place(Bus& bus, Arena& arena, const r1cs::Section& section) {
  const r1cs::Block& block = *section.block;
  return {.a = place(bus, arena, block.a),
          .b = place(bus, arena, block.b),
          .coefficients = reinterpret_cast<const Scalar*>(bus.place(arena, block.coefficients)),
          .imports = bus.place(arena, section.imports),
          .copies = section.copies,
          .rows = block.rows(),
          .import_count = block.imports,
          .inputs = block.inputs,
          .aux = block.aux,
          .first_row = section.first_row,
          .first_input = section.first_input,
          .first_aux = section.first_aux};
}

SectionView some_copies(SectionView section, uint32_t first, uint32_t count) {
  section.copies = count;
  section.imports += first * section.import_count;
  section.first_row += first * section.rows;
  section.first_input += first * section.inputs;
  section.first_aux += first * section.aux;
  return section;
}

}  // namespace

DeviceCircuit::DeviceCircuit(std::shared_ptr<const r1cs::Circuit> circuit, Bus& bus, Arena& arena)
    : circuit_(std::move(circuit)), wide_(place(bus, arena, *circuit_->wide())) {
  for (const r1cs::Section& section : circuit_->sections()) sections_.push_back(place(bus, arena, section));
  for (size_t i = 0; i < densities_.size(); ++i) {
    const Mask& all = groth16::density(*circuit_, groth16::kLists[i + 1]);
    wide_in_list_[i] = all & *circuit_->wide();
    densities_[i] = {{&all, place(bus, arena, all)}, {&wide_in_list_[i], place(bus, arena, wide_in_list_[i])}};
  }
}

void DeviceCircuit::evaluate(cudaStream_t stream, WitnessView witness, RowVectors out) const {
  for (const SectionView& section : sections_) evaluate_rows(stream, section, wide_, witness, out);
  pad_rows(stream, circuit_->rows(), out);
}

void DeviceCircuit::evaluate_by_windows(Stream& stream, Bus& bus, const r1cs::Witness& witness, uint32_t window_values,
                                        Arena arena, RowVectors out) const {
  const uint32_t shared = groth16::shared_wide_values(*circuit_);
  const auto values_before = [&](uint32_t variable) { return uint32_t(circuit_->wide()->rank(variable)); };

  stream.finish();
  const uint64_t* bits = bus.place(arena, witness.bits().words());
  auto* values = arena.take<Scalar>(shared + window_values);
  bus.upload(values, std::as_bytes(witness.wide().first(shared)));

  for (const SectionView& section : sections_) {
    if (section.copies == 0) continue;
    const uint32_t each = values_before(section.first_aux + section.aux) - values_before(section.first_aux);
    const uint32_t most = each == 0 ? section.copies : window_values / each;
    for (uint32_t first = 0; first < section.copies; first += most) {
      const SectionView part = some_copies(section, first, std::min(most, section.copies - first));
      const uint32_t begin = std::max(shared, values_before(part.first_aux));
      const uint32_t end = std::max(shared, values_before(part.first_aux + part.copies * part.aux));
      stream.finish();
      bus.upload(values + shared, std::as_bytes(witness.wide().subspan(begin, end - begin)));
      evaluate_rows(stream, part, wide_, {bits, values, shared, begin - shared}, out);
    }
  }
  pad_rows(stream, circuit_->rows(), out);
}

}  // namespace filprove::cuda
