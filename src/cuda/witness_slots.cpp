#include "cuda/witness_slots.hpp"

#include <algorithm>

namespace filprove::cuda {

WitnessSlots::WitnessSlots(const Mask& wide, uint32_t count, Bus& bus, Arena& arena) : bus_(bus), slots_(count) {
  for (Slot& slot : slots_) {
    slot.bits = arena.take<uint64_t>(wide.words().size());
    slot.wide = arena.take<Scalar>(wide.count());
  }
}

std::vector<WitnessView> WitnessSlots::acquire(std::span<const r1cs::Witness* const> witnesses) {
  ++step_;
  if (witnesses.size() > slots_.size()) return {};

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

WitnessSlots::Slot& WitnessSlots::slot_for(const r1cs::Witness& witness) {
  const auto held = std::ranges::find(slots_, witness.serial(), &Slot::serial);
  if (held != slots_.end()) return *held;

  Slot& slot = *std::ranges::min_element(slots_, {}, &Slot::step);
  slot.used.wait();
  slot.serial = 0;  // in case an upload fails
  bus_.upload(slot.bits, std::as_bytes(witness.bits().words()));
  bus_.upload(slot.wide, std::as_bytes(witness.wide()));
  slot.serial = witness.serial();
  slot.step = step_;
  return slot;
}

void WitnessSlots::release(cudaStream_t stream) {
  for (Slot& slot : slots_) {
    if (slot.step == step_) slot.used.record(stream);
  }
}

}  // namespace filprove::cuda
