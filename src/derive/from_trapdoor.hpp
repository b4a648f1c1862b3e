// A test key's derived form, for benchmarks. Every point's logarithm is known, so the transforms of derivation.hpp are
// done in Fr, and take seconds. The file is the same, byte for byte.
#pragma once

#include "base/progress.hpp"
#include "derive/derived_key.hpp"
#include "groth16/backend.hpp"

namespace filprove::derive {

// The most RAM that it takes beside the circuit.
uint64_t trapdoor_host_bytes(const r1cs::Circuit& circuit, size_t threads);

// Throws Fault::key unless `official` is the circuit's test key. Progress is in points. By default it has the best
// offsets.
void derive_from_trapdoor(const groth16::KeyFile& official, const std::shared_ptr<const r1cs::Circuit>& circuit,
                          const std::filesystem::path& output, groth16::Backend& backend, ThreadPool& pool,
                          const Progress& progress, std::optional<groth16::Offsets> wanted = {});

}  // namespace filprove::derive
