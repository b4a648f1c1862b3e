// A circuit with its test key, loaded on the CPU backend.
#pragma once

#include <limits>
#include <memory>

#include "cpu/backend.hpp"
#include "groth16/prover.hpp"
#include "groth16/test_key.hpp"
#include "support/expect.hpp"
#include "support/random_circuit.hpp"

namespace filprove::groth16 {

inline constexpr Budget kAnyBudget{.host_bytes = std::numeric_limits<uint64_t>::max()};

struct Toy {
  explicit Toy(std::shared_ptr<const r1cs::Circuit> shape, size_t threads = 3)
      : circuit(std::move(shape)), pool(threads) {}

  std::unique_ptr<LoadedKey> load(const KeySource& source, const Progress& progress = {}) {
    return backend->load(source, circuit, backend->plan(*circuit, kMaxBatch, kAnyBudget), progress);
  }

  ProofBytes prove(const r1cs::Witness& witness, const Blinding& blinding = Blinding::fresh()) {
    return prove_unchecked(*backend, *loaded, vk, witness, blinding);
  }

  std::shared_ptr<const r1cs::Circuit> circuit;
  ThreadPool pool;
  std::unique_ptr<Backend> backend = cpu::make_backend(pool);
  TestKey key{circuit, *backend, pool};
  const VerifyingKey& vk = key.verifying_key();
  std::unique_ptr<LoadedKey> loaded = load(key);
};

}  // namespace filprove::groth16
