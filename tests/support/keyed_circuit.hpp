// A random circuit with its test key in a file, and what the prover with the matrices makes of it.
#pragma once

#include "groth16/key_file.hpp"
#include "groth16/toy.hpp"
#include "support/assigned.hpp"
#include "support/paths.hpp"

namespace filprove::test {

struct KeyedCircuit {
  explicit KeyedCircuit(const CircuitShape& shape = {}, uint64_t seed = 1) : random(shape, seed) {
    groth16::KeyOutput(path, *toy.circuit).write(toy.vk, toy.key, toy.pool, {});
  }

  Assigned assigned(uint64_t seed = 1) { return {*toy.circuit, random.witness(seed), toy.pool}; }

  groth16::ProofBytes proof(uint64_t seed, const Fr& r, const Fr& s) {
    return toy.prove(random.witness(seed), groth16::Blinding::fixed_for_tests(r, s));
  }

  RandomCircuit random;
  groth16::Toy toy{random.circuit(), 2};
  TempDir dir;
  std::filesystem::path path = dir / "key.params";
};

}  // namespace filprove::test
