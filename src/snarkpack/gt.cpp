#include "snarkpack/gt.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace filprove::snarkpack {
namespace {

constexpr size_t kFpBytes = Group1::kFieldBytes;

// Miller loops that run side by side share their squarings. blst takes this many at a time.
constexpr size_t kPairsAtOnce = 16;

void write_fp6(const blst_fp6& value, uint8_t* out) {
  for (size_t i = 0; i < 6; ++i) blst_lendian_from_fp(out + i * kFpBytes, &value.fp2[i / 2].fp[i % 2]);
}

// blst exports no arithmetic in Fp6, so that is done in Fp12.
blst_fp12 widened(const blst_fp6& value) { return {{value, {}}}; }

blst_fp12 divide(const blst_fp12& numerator, const blst_fp12& denominator) {
  blst_fp12 quotient;
  blst_fp12_inverse(&quotient, &denominator);
  blst_fp12_mul(&quotient, &quotient, &numerator);
  return quotient;
}

const blst_fp& first_coefficient(const blst_fp12& value) { return value.fp6[0].fp2[0].fp[0]; }

// Of at most kPairsAtOnce pairs. blst mishandles those with infinity, whose pairing is one.
blst_fp12 miller_loops(const InnerProduct& pairs) {
  std::array<const blst_p1_affine*, kPairsAtOnce> p{};
  std::array<const blst_p2_affine*, kPairsAtOnce> q{};
  size_t count = 0;
  for (size_t i = 0; i < pairs.x.size(); ++i) {
    if (pairs.x[i].is_infinity() || pairs.y[i].is_infinity()) continue;
    p[count] = &pairs.x[i].raw;
    q[count++] = &pairs.y[i].raw;
  }
  blst_fp12 product = *blst_fp12_one();
  if (count != 0) blst_miller_loop_n(&product, q.data(), p.data(), count);
  return product;
}

}  // namespace

// From t, the element is (t + ω) / (t − ω).
std::optional<Gt> Gt::decompress(std::span<const uint8_t, kCompressedBytes> bytes) {
  blst_fp6 t;
  for (size_t i = 0; i < 6; ++i) blst_fp_from_lendian(&t.fp2[i / 2].fp[i % 2], &bytes[i * kFpBytes]);
  std::array<uint8_t, kCompressedBytes> reduced;
  write_fp6(t, reduced.data());
  if (!std::ranges::equal(reduced, bytes)) return std::nullopt;

  const blst_fp12 numerator{{t, blst_fp12_one()->fp6[0]}};
  blst_fp12 denominator = numerator;
  blst_fp12_conjugate(&denominator);
  const Gt element{divide(numerator, denominator)};
  if (!blst_fp12_in_group(&element.raw)) return std::nullopt;
  return element;
}

std::array<uint8_t, Gt::kCompressedBytes> Gt::compress() const {
  if (*this == Gt{}) fail(Fault::input, "the proofs' pairings cancel each other, which no aggregate can express");
  blst_fp12 numerator = widened(raw.fp6[0]);
  blst_fp_add(&numerator.fp6[0].fp2[0].fp[0], &first_coefficient(raw), &first_coefficient(*blst_fp12_one()));
  std::array<uint8_t, kCompressedBytes> bytes;
  write_fp6(divide(numerator, widened(raw.fp6[1])).fp6[0], bytes.data());
  return bytes;
}

std::array<uint8_t, 2 * Gt::kCompressedBytes> Gt::encode() const {
  std::array<uint8_t, 2 * kCompressedBytes> bytes;
  write_fp6(raw.fp6[0], bytes.data());
  write_fp6(raw.fp6[1], bytes.data() + kCompressedBytes);
  return bytes;
}

Gt Gt::operator*(const Gt& other) const {
  Gt product;
  blst_fp12_mul(&product.raw, &raw, &other.raw);
  return product;
}

Gt Gt::pow_vartime(const Fr& exponent) const {
  const Fr::Limbs limbs = exponent.limbs();
  Gt power;
  for (size_t bit = Fr::kBits; bit-- > 0;) {
    blst_fp12_cyclotomic_sqr(&power.raw, &power.raw);
    if ((limbs[bit / 64] >> bit % 64 & 1) != 0) power = power * *this;
  }
  return power;
}

Gt pairing(const G1Affine& p, const G2Affine& q) {
  Gt result{miller_loops({{&p, 1}, {&q, 1}})};
  blst_final_exp(&result.raw, &result.raw);
  return result;
}

void evaluate(const std::vector<Product>& products, ThreadPool& pool) {
  std::vector<InnerProduct> pieces;
  std::vector<size_t> first_piece{0};
  for (const Product& product : products) {
    for (const auto& [x, y] : product.factors) {
      for (size_t i = 0; i < x.size(); i += kPairsAtOnce) {
        const size_t count = std::min(kPairsAtOnce, x.size() - i);
        pieces.push_back({x.subspan(i, count), y.subspan(i, count)});
      }
    }
    first_piece.push_back(pieces.size());
  }

  std::vector<blst_fp12> loops(pieces.size());
  pool.for_each(pieces.size(), [&](size_t i) { loops[i] = miller_loops(pieces[i]); });
  pool.for_each(products.size(), [&](size_t k) {
    blst_fp12 product = *blst_fp12_one();
    for (size_t i = first_piece[k]; i < first_piece[k + 1]; ++i) blst_fp12_mul(&product, &product, &loops[i]);
    blst_final_exp(&products[k].result.raw, &product);
  });
}

}  // namespace filprove::snarkpack
