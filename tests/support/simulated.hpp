// Valid Groth16 proofs with no circuit and no witness, from the test keys' trapdoor. They take a millisecond each.
#pragma once

#include <span>

#include "groth16/proof.hpp"
#include "groth16/verifying_key.hpp"

namespace filprove::test {

// For so many inputs, beside the constant one.
inline groth16::VerifyingKey simulated_key(size_t inputs) {
  const auto g1 = [](const char* name) { return (G1::generator() * Fr::named(name)).affine(); };
  const auto g2 = [](const char* name) { return (G2::generator() * Fr::named(name)).affine(); };
  groth16::VerifyingKey key{g1("alpha"), g1("beta"), g2("beta"), g2("gamma"), g1("delta"), g2("delta"), {g1("ic")}};
  while (key.ic.size() <= inputs) key.ic.push_back((G1(key.ic.back()).twice() += key.alpha_g1).affine());
  return key;
}

// Under that key, or any test key. A = a·g and B = b·h leave one C that satisfies the equation.
inline groth16::Proof simulated_proof(const groth16::VerifyingKey& key, std::span<const Fr> inputs, uint64_t seed = 0) {
  G1 statement(key.ic[0]);
  for (size_t j = 0; j < inputs.size(); ++j) statement += G1(key.ic[j + 1]) * inputs[j];
  const Fr a = Fr::named("a") + Fr(seed), b = a.square();
  const G1 c = G1::generator() * (a * b - Fr::named("alpha") * Fr::named("beta")) - statement * Fr::named("gamma");
  return {(G1::generator() * a).affine(), (G2::generator() * b).affine(), (c * Fr::named("delta").inverse()).affine()};
}

}  // namespace filprove::test
