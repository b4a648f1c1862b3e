#include "groth16/prover.hpp"

#include <array>

namespace filprove::groth16 {

// Section 3.2 of Groth's "On the Size of Pairing-based Non-interactive Arguments". The variables' polynomials are
// u_j, v_j and w_j, the witness is z, and t(X) = Xⁿ − 1:
//
//   A = α + Σ z_j·u_j(τ) + r·δ
//   B = β + Σ z_j·v_j(τ) + s·δ                                    in G2 for the proof, and in G1 for C
//   C = Σ_aux z_j·(β·u_j + α·v_j + w_j)(τ)/δ + h(τ)·t(τ)/δ + s·A + r·B − r·s·δ
ProofBytes finish_unchecked(const VerifyingKey& key, const G1& h, const Sums& sums, const Blinding& blinding) {
  const Fr &r = blinding.r(), &s = blinding.s();
  const G1 alpha(key.alpha_g1), beta1(key.beta_g1), delta1(key.delta_g1);
  const G2 beta2(key.beta_g2), delta2(key.delta_g2);

  const G1 a = alpha + sums.a + delta1 * r;
  const G2 b = beta2 + sums.b2 + delta2 * s;
  const G1 b_unblinded = beta1 + sums.b1;  // r·B − r·s·δ is r times this
  const G1 c = sums.l + h + a * s + b_unblinded * r;

  return Proof{a.affine(), b.affine(), c.affine()}.encode();
}

ProofBytes prove_unchecked(Backend& backend, LoadedKey& loaded, const VerifyingKey& key, const r1cs::Witness& witness,
                           const Blinding& blinding) {
  auto h = backend.quotient(loaded, witness);
  auto sums = backend.sums(loaded, std::array{&witness}, {0, uint32_t(witness.wide_mask().size())});
  return finish_unchecked(key, h.get().value, sums.get().value.front(), blinding);
}

}  // namespace filprove::groth16
