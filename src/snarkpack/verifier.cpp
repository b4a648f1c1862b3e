// Each equation is checked alone, so the verifier draws no randomness either.
#include "snarkpack/verifier.hpp"

#include "cpu/msm.hpp"
#include "snarkpack/key_polynomials.hpp"

namespace filprove::snarkpack {
namespace {

struct Challenges {
  Fr r, z;
  std::vector<Fr> y;
};

Challenges replay(const Aggregate& proof, const Context& context) {
  Transcript transcript(context);
  Challenges challenges{.r = transcript.weight(proof)};
  transcript.bind_claims(proof);
  for (const Round& round : proof.rounds) challenges.y.push_back(transcript.fold(round));
  challenges.z = transcript.opening_point(proof);
  return challenges;
}

// Groth16's equations, combined: Z = e(u_0·α, β) · e(Σ u_t·ic_t, γ) · e(S, δ), with u_t = Σ_i r^i·(input t of proof i).
bool claims_satisfy_groth16(const Aggregate& proof, const groth16::VerifyingKey& key,
                            std::span<const std::vector<Fr>> inputs, const Fr& r, ThreadPool& pool) {
  const std::vector<Fr> weights = powers_of(r, proof.count());
  std::vector<Fr> u(key.ic.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const std::vector<Fr>& own = inputs[std::min(i, inputs.size() - 1)];
    u[0] += weights[i];
    for (size_t t = 0; t < own.size(); ++t) u[t + 1] += weights[i] * own[t];
  }
  return proof.z == pairing((G1(key.alpha_g1) * u[0]).affine(), key.beta_g2) *
                        pairing(cpu::msm_vartime<Group1>(key.ic, u, pool).affine(), key.gamma_g2) *
                        pairing(proof.s, key.delta_g2);
}

// Each round turns a claim T into T · T_left^(1/y) · T_right^y. The last claims are about single elements.
bool rounds_reduce_claims(const Aggregate& proof, const Challenges& challenges) {
  Gt z = proof.z;
  G1 s(proof.s);
  Both<Gt> p = proof.p, q = proof.q;
  for (size_t j = 0; j < proof.rounds.size(); ++j) {
    const Round& round = proof.rounds[j];
    const Fr y = challenges.y[j], x = y.inverse();
    const auto cross = [&](const Gt& left, const Gt& right) { return left.pow_vartime(x) * right.pow_vartime(y); };
    z = z * cross(round.z_left, round.z_right);
    s += G1(round.s_left) * x + G1(round.s_right) * y;
    for (const size_t k : {0, 1}) {
      p[k] = p[k] * cross(round.p_left[k], round.p_right[k]);
      q[k] = q[k] * cross(round.q_left[k], round.q_right[k]);
    }
  }

  const auto commitments_open = [&](size_t k) {
    return p[k] == pairing(proof.a, proof.v[k]) * pairing(proof.w[k], proof.b) && q[k] == pairing(proof.c, proof.v[k]);
  };
  const Fr folded_weights = KeyPolynomial::of_v(challenges.y)(challenges.r);
  return z == pairing(proof.a, proof.b) && s == G1(proof.c) * folded_weights && commitments_open(0) &&
         commitments_open(1);
}

// point − scalar·generator
template <class Group>
Affine<Group> less(const Affine<Group>& point, const Fr& scalar, const Affine<Group>& generator) {
  return (Jacobian<Group>(point) - Jacobian<Group>(generator) * scalar).affine();
}

// KZG: P(σ) − P(z) = (σ − z)·opening, in the exponent.
bool keys_come_from_srs(const Aggregate& proof, const Srs& srs, const Challenges& challenges) {
  const Fr& z = challenges.z;
  const Fr f_at_z = KeyPolynomial::of_v(challenges.y)(z), g_at_z = KeyPolynomial::of_w(challenges.y, challenges.r)(z);
  const auto keys_open = [&](size_t k) {
    const G1Affine &g = srs.g[k][0], &sigma_g = srs.g[k][1];
    const G2Affine &h = srs.h[k][0], &sigma_h = srs.h[k][1];
    return pairing(g, less(proof.v[k], f_at_z, h)) == pairing(less(sigma_g, z, g), proof.v_opening[k]) &&
           pairing(less(proof.w[k], g_at_z, g), h) == pairing(proof.w_opening[k], less(sigma_h, z, h));
  };
  return keys_open(0) && keys_open(1);
}

}  // namespace

bool verify(const Aggregate& proof, const groth16::VerifyingKey& key, std::span<const std::vector<Fr>> inputs,
            const Srs& srs, const Context& context, ThreadPool& pool) {
  for (const std::vector<Fr>& own : inputs) {
    if (own.size() + 1 == key.ic.size()) continue;
    fail(Fault::key, "the verifying key is for another circuit: it takes {} public inputs, not {}", key.ic.size() - 1,
         own.size());
  }
  if (inputs.empty() || proof.count() != padded_count(inputs.size())) return false;
  const Challenges challenges = replay(proof, context);
  return claims_satisfy_groth16(proof, key, inputs, challenges.r, pool) && rounds_reduce_claims(proof, challenges) &&
         keys_come_from_srs(proof, srs, challenges);
}

}  // namespace filprove::snarkpack
