// Backend::test_kernels: every kind of step on a made-up circuit, against what the host computes in Fr.
#pragma once

#include <functional>

#include "base/thread_pool.hpp"
#include "groth16/backend.hpp"

namespace filprove::cuda {

// `load` must give a key whose steps take a large key's paths. Throws Fault::device for a wrong result.
using LoadForTest = std::function<std::unique_ptr<groth16::LoadedKey>(
    const groth16::KeySource&, const std::shared_ptr<const r1cs::Circuit>&, const groth16::Plan&)>;
void test_steps(groth16::Backend& backend, const LoadForTest& load, ThreadPool& pool);

}  // namespace filprove::cuda
