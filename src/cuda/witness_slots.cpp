#include "cuda/witness_slots.hpp"

#include <algorithm>
#include <utility>

namespace filprove::cuda {

using groth16::VariableRange;

DeviceWitness::DeviceWitness(const Mask& wide, Arena& arena)
    : bits_(arena.take<uint64_t>(wide.words().size())), wide_(arena.take<Scalar>(wide.count())) {}

WitnessView DeviceWitness::fetch(const r1cs::Witness& witness, VariableRange range, Bus& bus) {
  if (std::exchange(serial_, witness.serial()) != witness.serial()) missing_ = {{0, uint32_t(witness.bits().size())}};
  std::vector<VariableRange> left;
  for (const VariableRange gap : missing_) {
    const uint32_t begin = std::clamp(range.begin, gap.begin, gap.end), end = std::clamp(range.end, begin, gap.end);
    if (gap.begin < begin) left.push_back({gap.begin, begin});
    if (end < gap.end) left.push_back({end, gap.end});
    if (begin == end) continue;
    const size_t word = begin / 64, value = witness.wide_mask().rank(begin);
    bus.upload(bits_ + word, std::as_bytes(witness.bits().words().subspan(word, ceil_div(end, 64) - word)));
    bus.upload(wide_ + value, std::as_bytes(witness.wide().subspan(value, witness.wide_mask().rank(end) - value)));
  }
  missing_ = std::move(left);
  return {bits_, wide_};
}

WitnessSlots::WitnessSlots(const Mask& wide, uint32_t count, Bus& bus, Arena& arena) : bus_(bus) {
  while (slots_.size() < count) slots_.push_back({.witness = {wide, arena}});
}

std::vector<WitnessView> WitnessSlots::acquire(std::span<const r1cs::Witness* const> witnesses, VariableRange range) {
  ++step_;
  if (witnesses.size() > slots_.size()) return {};

  // Claim the slots that already hold one of them first, so that no upload replaces it.
  for (const r1cs::Witness* witness : witnesses) {
    const auto held = std::ranges::find(slots_, witness->serial(), &Slot::serial);
    if (held != slots_.end()) held->step = step_;
  }
  std::vector<WitnessView> views;
  views.reserve(witnesses.size());
  for (const r1cs::Witness* witness : witnesses)
    views.push_back(slot_for(*witness).witness.fetch(*witness, range, bus_));
  return views;
}

WitnessSlots::Slot& WitnessSlots::slot_for(const r1cs::Witness& witness) {
  const auto held = std::ranges::find(slots_, witness.serial(), &Slot::serial);
  if (held != slots_.end()) return *held;

  Slot& slot = *std::ranges::min_element(slots_, {}, &Slot::step);
  slot.used.wait();
  slot.step = step_;
  return slot;
}

void WitnessSlots::release(cudaStream_t stream) {
  for (Slot& slot : slots_) {
    if (slot.step == step_) slot.used.record(stream);
  }
}

}  // namespace filprove::cuda
