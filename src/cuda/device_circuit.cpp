#include "cuda/device_circuit.hpp"

#include <algorithm>

#include "base/error.hpp"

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

}  // namespace

DeviceCircuit::DeviceCircuit(std::shared_ptr<const r1cs::Circuit> circuit, const groth16::Plan& plan, Bus& bus)
    : circuit_(std::move(circuit)), bus_(bus), memory_(plan.circuit_bytes) {
  Arena arena(memory_.bytes());
  for (const r1cs::Section& section : circuit_->sections()) sections_.push_back(place(bus, arena, section));

  const Mask& wide = *circuit_->wide();
  wide_ = place(bus, arena, wide);
  for (size_t i = 0; i < densities_.size(); ++i) {
    const Mask& all = groth16::density(*circuit_, groth16::kLists[i + 1]);
    wide_in_list_[i] = all & wide;
    densities_[i] = {{&all, place(bus, arena, all)}, {&wide_in_list_[i], place(bus, arena, wide_in_list_[i])}};
  }

  slots_.resize(plan.witness_slots);
  for (Slot& slot : slots_) {
    slot.bits = arena.take<uint64_t>(wide.words().size());
    slot.wide = arena.take<Scalar>(wide.count());
  }
}

std::vector<WitnessView> DeviceCircuit::acquire(std::span<const r1cs::Witness* const> witnesses) {
  ++step_;
  // Claim the slots that already hold one of them first, so that no upload replaces it.
  for (const r1cs::Witness* witness : witnesses) {
    const auto held = std::ranges::find(slots_, witness->serial(), &Slot::serial);
    if (held != slots_.end()) held->step = step_;
  }
  std::vector<WitnessView> views;
  for (const r1cs::Witness* witness : witnesses) {
    const Slot& slot = slot_for(*witness);
    views.push_back({slot.bits, slot.wide});
  }
  return views;
}

DeviceCircuit::Slot& DeviceCircuit::slot_for(const r1cs::Witness& witness) {
  const auto held = std::ranges::find(slots_, witness.serial(), &Slot::serial);
  if (held != slots_.end()) return *held;
  if (witness.bits().size() != circuit_->variables() || witness.wide().size() != circuit_->wide()->count()) {
    fail(Fault::internal, "a witness came with another circuit's key");
  }

  Slot& slot = *std::ranges::min_element(slots_, {}, &Slot::step);
  slot.used.wait();
  slot.serial = 0;
  bus_.upload(slot.bits, std::as_bytes(witness.bits().words()));
  bus_.upload(slot.wide, std::as_bytes(witness.wide()));
  slot.serial = witness.serial();
  slot.step = step_;
  return slot;
}

void DeviceCircuit::release(cudaStream_t stream) {
  for (Slot& slot : slots_) {
    if (slot.step == step_) slot.used.record(stream);
  }
}

void DeviceCircuit::evaluate(cudaStream_t stream, WitnessView witness, RowVectors out) const {
  for (const SectionView& section : sections_) evaluate_rows(stream, section, wide_, witness, out);
  pad_rows(stream, circuit_->rows(), out);
}

}  // namespace filprove::cuda
