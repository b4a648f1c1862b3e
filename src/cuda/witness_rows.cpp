#include "cuda/witness_rows.hpp"

#include <algorithm>

namespace filprove::cuda {
namespace {

SectionView some_copies(SectionView section, uint32_t first, uint32_t count) {
  section.copies = count;
  section.imports += first * section.import_count;
  section.first_row += first * section.rows;
  section.first_input += first * section.inputs;
  section.first_aux += first * section.aux;
  return section;
}

}  // namespace

WitnessRows::WitnessRows(const Step& step, Arena& arena)
    : step_(step), circuit_(step.key.circuit), codes_(arena.take<RowCode>(size_t{1} << circuit_.host().domain_log2())) {
  const r1cs::Circuit& circuit = circuit_.host();
  if (step.views.empty()) {
    const r1cs::Witness& witness = *step.witnesses[0];
    const uint32_t shared = groth16::shared_wide_values(circuit);
    step.stream.finish();
    bits_ = step.bus.place(arena, witness.bits().words());
    window_ = arena.take<Scalar>(shared + step.key.plan.window_values);
    step.bus.upload(window_, std::as_bytes(witness.wide().first(shared)));
  } else {
    bits_ = step.views[0].bits;
  }
  for (const SectionView& section : circuit_.sections()) evaluate_small_rows(step.stream, section, bits_, codes_);
  step.stream.clear(codes_ + circuit.rows(), (size_t{1} << circuit.domain_log2()) - circuit.rows());
}

SmallValues WitnessRows::small(DeviceCircuit::Vector vector) const { return {codes_, circuit_.small_values(vector)}; }

void WitnessRows::evaluate_wide(RowVectors out) const {
  for_windows([&](const SectionView& copies, WitnessView witness) {
    evaluate_wide_rows(step_.stream, copies, circuit_.wide(), witness, out);
  });
}

void WitnessRows::cross(Cross vectors) const {
  for (const SectionView& section : circuit_.sections()) cross_small_rows(step_.stream, section, codes_, vectors);
  for_windows([&](const SectionView& copies, WitnessView witness) {
    cross_wide_rows(step_.stream, copies, circuit_.wide(), witness, vectors);
  });
}

void WitnessRows::for_windows(const Visit& visit) const {
  if (window_ == nullptr) {
    for (const SectionView& section : circuit_.sections()) visit(section, step_.views[0]);
    return;
  }
  const uint32_t shared = groth16::shared_wide_values(circuit_.host());
  const auto values_before = [&](uint32_t variable) { return uint32_t(circuit_.host().wide()->rank(variable)); };
  for (const SectionView& section : circuit_.sections()) {
    if (section.copies == 0) continue;
    const uint32_t each = values_before(section.first_aux + section.aux) - values_before(section.first_aux);
    const uint32_t most = each == 0 ? section.copies : step_.key.plan.window_values / each;
    for (uint32_t first = 0; first < section.copies; first += most) {
      const SectionView part = some_copies(section, first, std::min(most, section.copies - first));
      const uint32_t begin = std::max(shared, values_before(part.first_aux));
      const uint32_t end = std::max(shared, values_before(part.first_aux + part.copies * part.aux));
      step_.stream.finish();
      step_.bus.upload(window_ + shared, std::as_bytes(step_.witnesses[0]->wide().subspan(begin, end - begin)));
      visit(part, {bits_, window_, shared, begin - shared});
    }
  }
}

}  // namespace filprove::cuda
