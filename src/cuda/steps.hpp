// The work of Backend::quotient and Backend::sums. A step waits for the stream wherever the sizes of its next launches
// depend on the witness, and returns with its last pass of additions still to run.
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
            const groth16::Plan& its_plan, Methods& its_methods, Bus& bus, const Progress& progress,
            std::shared_ptr<const groth16::PinnedPoints> shared)
      : ordinal(bus.ordinal()),
        plan(its_plan),
        methods(its_methods),
        arena(source.is_computed() ? round_up(plan.piece_bytes, Arena::kAlignment) : plan.arena_bytes),
        circuit_memory(plan.circuit_bytes),
        unplaced(circuit_memory.bytes()),
        circuit(host_circuit, source.offsets(), bus, unplaced),
        slots(*host_circuit->wide(), plan.witness_slots, bus, unplaced),
        parked(plan.parks ? 1U << host_circuit->domain_log2() : 0, bus),
        bases(source, plan, bus, Arena(arena.bytes()), progress, std::move(shared)) {
    if (source.offsets()) marks.emplace(round_up(plan.points(*host_circuit, groth16::List::h), 64) / 8);
  }

  ~DeviceKey() override { use_device_unchecked(ordinal); }

  bool has_fast_methods() const override { return !methods.are_plain(); }

  void complete_arena() {
    if (arena.bytes().size() == plan.arena_bytes) return;
    arena = {};
    arena = DeviceMemory(plan.arena_bytes);
  }

  const int ordinal;
  const groth16::Plan plan;
  Methods& methods;
  bool at_any_size = false;  // as KernelChoice's
  DeviceMemory arena, circuit_memory;
  Arena unplaced;  // what is left of circuit_memory
  DeviceCircuit circuit;
  WitnessSlots slots;
  ParkedVector parked;
  Bases bases;
  std::optional<PinnedMemory> marks;  // under a derived key, a bit for each point of h
  groth16::Sums usual_sums;           // of the circuit's usual bits
};

struct Step {
  Stream& stream;
  Mailbox& mailbox;
  Bus& bus;
  DeviceKey& key;
  std::span<const r1cs::Witness* const> witnesses;
  std::vector<WitnessView> views;  // their copies in the key's slots; empty if there are too few
  Arena results;                   // pinned host memory
  bool only_plain;

  Summing summing() const {
    return {stream, mailbox, only_plain ? nullptr : key.methods.affine.get(), key.at_any_size};
  }
  void transform(const Route& route) const {
    key.methods.transforms.run(stream, route, only_plain);
    stream.pace();
  }
};

// The most that one step takes from its results: for each list, the planes of each witness's MSM and of their bits.
inline constexpr size_t kStepResultBytes = (groth16::kMaxBatch + 1) * groth16::Windows::kMostPlanes *
                                           (3 * sizeof(StoredJacobian<1>) + sizeof(StoredJacobian<2>));

// From the step's one witness, unless the rows are given.
Later<G1> start_official_quotient(Step step, const groth16::RowValues* given = nullptr);
Later<G1> start_derived_quotient(Step step);

// What both end with: the MSM over the list h, of the scalars that `terms` has.
Later<G1> start_sum_of_h(Step& step, const Scalar* scalars, SharedMask terms, const Needs& needs, Arena arena);

Later<std::vector<groth16::Sums>> start_sums(Step step, groth16::VariableRange range);

// For a key that is loaded, and that no step uses yet.
groth16::Sums sum_usual_bits(DeviceKey& key);

}  // namespace filprove::cuda
