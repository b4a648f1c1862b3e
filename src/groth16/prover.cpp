#include "groth16/prover.hpp"

#include <array>

#include "base/error.hpp"

namespace filprove::groth16 {

// Section 3.2 of Groth's "On the Size of Pairing-based Non-interactive Arguments". The variables' polynomials are
// u_j, v_j and w_j, the witness is z, and t(X) = Xⁿ − 1. Unblinded, a proof is
//
//   A = α + Σ z_j·u_j(τ)     B = β + Σ z_j·v_j(τ)     C = Σ_aux z_j·(β·u_j + α·v_j + w_j)(τ)/δ + h(τ)·t(τ)/δ
//
// There are two ways to blind it. Both make the first two points uniform, and those two determine the third:
//
//   the paper's, with B in G1 too     A + r·δ      B + s·δ          C + s·(A + r·δ) + r·B
//   afterwards, with r ≠ 0            A / r        r·(B + s·δ)      C + s·A
ProofBytes finish_unchecked(const VerifyingKey& key, const G1& h, const Sums& sums, const Blinding& blinding) {
  const Fr &r = blinding.r(), &s = blinding.s();
  const G1 a = G1(key.alpha_g1) + sums.a, c = sums.l + h;
  const G2 shifted_b = G2(key.beta_g2) + sums.b2 + G2(key.delta_g2) * s;

  if (sums.b1) {
    const G1 shifted_a = a + G1(key.delta_g1) * r, b = G1(key.beta_g1) + *sums.b1;
    return Proof{shifted_a.affine(), shifted_b.affine(), (c + shifted_a * s + b * r).affine()}.encode();
  }
  if (!blinding.is_fresh()) fail(Fault::internal, "a proof with given r and s needs B1");
  return Proof{(a * r.inverse()).affine(), (shifted_b * r).affine(), (c + a * s).affine()}.encode();
}

ProofBytes prove_unchecked(Backend& backend, LoadedKey& loaded, const VerifyingKey& key, const r1cs::Witness& witness,
                           const Blinding& blinding) {
  auto h = backend.quotient(loaded, witness);
  auto sums = backend.sums(loaded, std::array{&witness}, {0, uint32_t(witness.wide_mask().size())});
  return finish_unchecked(key, h.get().value, sums.get().value.front(), blinding);
}

}  // namespace filprove::groth16
