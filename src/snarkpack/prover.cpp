// n Groth16 equations hold, but for a negligible chance, if their combination under the powers of a random r does.
// That needs only Z = Π e(A_i, B_i)^(r^i) and S = Σ r^i·C_i. The prover commits to A, B and C, learns r, states Z and
// S, and then shows that they are the inner products of what it committed to: TIPP for Z and MIPP for S, as one run of
// GIPA.
//
// It costs 21n Miller loops, which are most of the time, and 6n multiplications in G1 and 4n in G2.
#include "snarkpack/prover.hpp"

#include "cpu/msm.hpp"
#include "snarkpack/key_polynomials.hpp"

namespace filprove::snarkpack {
namespace {

// What the rounds halve.
struct Vectors {
  std::vector<G1Affine> a, c;
  std::vector<G2Affine> b;
  std::vector<Fr> s;
  Both<std::vector<G2Affine>> v;
  Both<std::vector<G1Affine>> w;
};

template <class T>
std::span<const T> first(const std::vector<T>& x) {
  return std::span(x).first(x.size() / 2);
}

template <class T>
std::span<const T> second(const std::vector<T>& x) {
  return std::span(x).last(x.size() / 2);
}

// Σ scalars_i·points_i, over as many points as there are scalars.
template <class Group>
Affine<Group> combine(std::span<const Fr> scalars, std::span<const Affine<Group>> points, ThreadPool& pool) {
  return cpu::msm_vartime<Group>(points.first(scalars.size()), scalars, pool).affine();
}

// X_i ← factors_i·X_i
template <class Group>
void scale(std::vector<Affine<Group>>& x, std::span<const Fr> factors, ThreadPool& pool) {
  pool.for_each(x.size(), [&](size_t i) { x[i] = (Jacobian<Group>(x[i]) * factors[i]).affine(); });
}

// X ← X′ + factor·X″
template <class Group>
void fold(std::vector<Affine<Group>>& x, const Fr& factor, ThreadPool& pool) {
  const size_t half = x.size() / 2;
  pool.for_each(half, [&](size_t i) { x[i] = (Jacobian<Group>(x[half + i])* factor += x[i]).affine(); });
  x.resize(half);
}

void fold(std::vector<Fr>& x, const Fr& factor) {
  const size_t half = x.size() / 2;
  for (size_t i = 0; i < half; ++i) x[i] += factor * x[half + i];
  x.resize(half);
}

// v_k[i] = σ_k^i·h and w_k[i] = σ_k^(n + i)·g
Vectors arrange(std::span<const groth16::Proof> proofs, const Srs& srs) {
  const size_t n = padded_count(proofs.size());
  if (proofs.empty() || n > kMaxProofs || srs.g[0].size() < 2 * n) {
    fail(Fault::internal, "{} proofs cannot be aggregated with {} powers", proofs.size(), srs.g[0].size());
  }
  Vectors x;
  for (size_t i = 0; i < n; ++i) {
    const groth16::Proof& proof = proofs[std::min(i, proofs.size() - 1)];
    x.a.push_back(proof.a);
    x.b.push_back(proof.b);
    x.c.push_back(proof.c);
  }
  for (const size_t k : {0, 1}) {
    x.v[k].assign(srs.h[k].begin(), srs.h[k].begin() + n);
    x.w[k].assign(srs.g[k].begin() + n, srs.g[k].begin() + 2 * n);
  }
  return x;
}

void commit(Aggregate& proof, const Vectors& x, ThreadPool& pool) {
  std::vector<Product> products;
  for (const size_t k : {0, 1}) {
    products.push_back({proof.p[k], {{x.a, x.v[k]}, {x.w[k], x.b}}});
    products.push_back({proof.q[k], {{x.c, x.v[k]}}});
  }
  evaluate(products, pool);
}

// The weights go into B, and their inverses into w, so that the commitment still holds.
void weigh(Vectors& x, const Fr& r, ThreadPool& pool) {
  x.s = powers_of(r, x.a.size());
  scale(x.b, x.s, pool);
  const std::vector<Fr> inverses = powers_of(r.inverse(), x.a.size());
  for (std::vector<G1Affine>& w : x.w) scale(w, inverses, pool);
}

void claim(Aggregate& proof, const Vectors& x, ThreadPool& pool) {
  evaluate({{proof.z, {{x.a, x.b}}}}, pool);
  proof.s = combine<Group1>(x.s, x.c, pool);
}

Round cross_terms(const Vectors& x, ThreadPool& pool) {
  Round round{.s_left = combine(first(x.s), second(x.c), pool), .s_right = combine(second(x.s), first(x.c), pool)};
  std::vector<Product> products{{round.z_left, {{second(x.a), first(x.b)}}},
                                {round.z_right, {{first(x.a), second(x.b)}}}};
  for (const size_t k : {0, 1}) {
    products.push_back({round.p_left[k], {{second(x.a), first(x.v[k])}, {second(x.w[k]), first(x.b)}}});
    products.push_back({round.p_right[k], {{first(x.a), second(x.v[k])}, {first(x.w[k]), second(x.b)}}});
    products.push_back({round.q_left[k], {{second(x.c), first(x.v[k])}}});
    products.push_back({round.q_right[k], {{first(x.c), second(x.v[k])}}});
  }
  evaluate(products, pool);
  return round;
}

// The two sides of each inner product fold by inverse factors.
void halve(Vectors& x, const Fr& y, ThreadPool& pool) {
  const Fr inverse = y.inverse();
  for (std::vector<G1Affine>* left : {&x.a, &x.c, &x.w[0], &x.w[1]}) fold(*left, inverse, pool);
  for (std::vector<G2Affine>* right : {&x.b, &x.v[0], &x.v[1]}) fold(*right, y, pool);
  fold(x.s, y);
}

void reveal(Aggregate& proof, const Vectors& x) {
  proof.a = x.a[0];
  proof.b = x.b[0];
  proof.c = x.c[0];
  proof.v = {x.v[0][0], x.v[1][0]};
  proof.w = {x.w[0][0], x.w[1][0]};
}

// (P(σ_k) − P(z)) / (σ_k − z), on the generator of those powers.
template <class Group>
Both<Affine<Group>> open(const KeyPolynomial& p, const Fr& z, const Both<std::vector<Affine<Group>>>& powers,
                         ThreadPool& pool) {
  const std::vector<Fr> quotient = p.quotient(z);
  return {combine<Group>(quotient, powers[0], pool), combine<Group>(quotient, powers[1], pool)};
}

}  // namespace

Aggregate aggregate_unchecked(std::span<const groth16::Proof> proofs, const Srs& srs, const Context& context,
                              ThreadPool& pool) {
  Vectors x = arrange(proofs, srs);
  Transcript transcript(context);
  Aggregate proof{};

  commit(proof, x, pool);
  const Fr r = transcript.weight(proof);
  weigh(x, r, pool);
  claim(proof, x, pool);
  transcript.bind_claims(proof);

  std::vector<Fr> y;
  while (x.a.size() > 1) {
    proof.rounds.push_back(cross_terms(x, pool));
    y.push_back(transcript.fold(proof.rounds.back()));
    halve(x, y.back(), pool);
  }
  reveal(proof, x);

  const Fr z = transcript.opening_point(proof);
  proof.v_opening = open(KeyPolynomial::of_v(y), z, srs.h, pool);
  proof.w_opening = open(KeyPolynomial::of_w(y, r), z, srs.g, pool);
  return proof;
}

}  // namespace filprove::snarkpack
