// The work of Backend::quotient and Backend::sums. Each puts it all on the stream without waiting for any of it.
#pragma once

#include "cuda/bases.hpp"
#include "cuda/device_circuit.hpp"
#include "cuda/msm.hpp"
#include "cuda/twiddles.hpp"
#include "groth16/backend.hpp"

namespace filprove::cuda {

struct DeviceKey : groth16::LoadedKey {
  DeviceKey(const groth16::KeySource& source, const std::shared_ptr<const r1cs::Circuit>& host_circuit,
            const groth16::Plan& its_plan, Bus& bus, const Progress& progress)
      : plan(its_plan),
        arena(plan.arena_bytes),
        circuit(host_circuit, plan, bus),
        bases(source, *host_circuit, plan, bus, progress) {}

  groth16::Plan plan;
  DeviceMemory arena;
  DeviceCircuit circuit;
  Bases bases;
};

// The most that one step takes from `results`: for each list and witness, and for its bits, up to one point a bit.
inline constexpr size_t kStepResultBytes =
    (groth16::kMaxBatch + 1) * groth16::Windows::kBits * (3 * sizeof(StoredJacobian<1>) + sizeof(StoredJacobian<2>));

Later<G1> start_quotient(Stream& stream, DeviceKey& key, const TwiddleTables& twiddles, WitnessView witness,
                         Arena results);

Later<std::vector<groth16::Sums>> start_sums(Stream& stream, DeviceKey& key, std::span<const WitnessView> witnesses,
                                             groth16::VariableRange range, Arena results);

}  // namespace filprove::cuda
