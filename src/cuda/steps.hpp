// The work of Backend::quotient and Backend::sums. With a resident key, each puts it all on the stream without waiting
// for any of it.
#pragma once

#include "cuda/bases.hpp"
#include "cuda/device_circuit.hpp"
#include "cuda/methods.hpp"
#include "cuda/msm.hpp"
#include "cuda/parked_vector.hpp"
#include "cuda/witness_slots.hpp"
#include "groth16/backend.hpp"

namespace filprove::cuda {

// A computed key starts with only the arena that loading needs, so that the generators have the rest of its VRAM.
struct DeviceKey : groth16::LoadedKey {
  DeviceKey(const groth16::KeySource& source, const std::shared_ptr<const r1cs::Circuit>& host_circuit,
            const groth16::Plan& its_plan, Methods& its_methods, Bus& bus, const Progress& progress)
      : ordinal(bus.ordinal()),
        plan(its_plan),
        methods(its_methods),
        arena(source.is_computed() ? round_up(plan.piece_bytes, Arena::kAlignment) : plan.arena_bytes),
        circuit_memory(plan.circuit_bytes),
        unplaced(circuit_memory.bytes()),
        circuit(host_circuit, bus, unplaced),
        slots(*host_circuit->wide(), plan.witness_slots, bus, unplaced),
        parked(plan.parks ? 1U << host_circuit->domain_log2() : 0, bus),
        bases(source, plan, bus, Arena(arena.bytes()), progress) {}

  ~DeviceKey() override { use_device_unchecked(ordinal); }

  std::shared_ptr<const void> host_copy() const override { return bases.host_copy(); }

  void complete_arena() {
    if (arena.bytes().size() == plan.arena_bytes) return;
    arena = {};
    arena = DeviceMemory(plan.arena_bytes);
  }

  const int ordinal;
  const groth16::Plan plan;
  Methods& methods;
  DeviceMemory arena, circuit_memory;
  Arena unplaced;  // what is left of circuit_memory
  DeviceCircuit circuit;
  WitnessSlots slots;
  ParkedVector parked;
  Bases bases;
};

struct Step {
  Stream& stream;
  Bus& bus;
  DeviceKey& key;
  std::span<const r1cs::Witness* const> witnesses;
  std::vector<WitnessView> views;  // their copies in the key's slots; empty if there are too few
  Arena results;                   // pinned host memory

  // For the first witness. If no slot holds it, its windows borrow from `arena`.
  void evaluate_rows(Arena arena, RowVectors out) const {
    if (!views.empty()) return key.circuit.evaluate(stream, views[0], out);
    key.circuit.evaluate_by_windows(stream, bus, *witnesses[0], key.plan.window_values, arena, out);
  }
};

// The most that one step takes from its results: for each list and witness, and for its bits, up to one point a bit.
inline constexpr size_t kStepResultBytes =
    (groth16::kMaxBatch + 1) * groth16::Windows::kBits * (3 * sizeof(StoredJacobian<1>) + sizeof(StoredJacobian<2>));

// From the step's one witness, unless the rows are given.
Later<G1> start_quotient(Step step, const groth16::RowValues* given = nullptr);

// The part of start_quotient that a derived key changes. It leaves the scalars of h at the start of the arena.
void start_derived_scalars(const Step& step, Arena arena);

Later<std::vector<groth16::Sums>> start_sums(Step step, groth16::VariableRange range);

}  // namespace filprove::cuda
