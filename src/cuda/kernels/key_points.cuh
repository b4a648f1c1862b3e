// An encoded point is x and then y, each with its imaginary part first. The three highest bits are flags, which must be
// clear, except that infinity is the second of them and nothing else.
//
// Decoding takes 5 multiplications a point. Generating takes 16 additions from a table, and a share of one inversion.
#pragma once

#include "cuda/arith/bits.cuh"
#include "cuda/arith/curve.cuh"
#include "cuda/kernels/key_points.hpp"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {
namespace key_points {

inline constexpr uint32_t kThreads = 128;
inline constexpr uint32_t kInversionBatch = 16;

DEVICE Words<12> reverse_bytes(const Words<12>& a) {
  Words<12> reversed;
#pragma unroll
  for (int i = 0; i < 12; ++i) reversed[i] = __byte_perm(a[11 - i], 0, 0x0123);
  return reversed;
}

template <int D>
DEVICE Words<12>& encoded_part(Coordinate<D>& coordinate) {
  return coordinate.part[D - 1 - Team<D>::member()];
}

// This thread's part of the x of infinity.
template <int D>
DEVICE Words<12> infinity_flag() {
  Words<12> x{};
  x[11] = Team<D>::member() == D - 1 ? 1U << 30 : 0;
  return x;
}

DEVICE bool below_modulus(Words<12> integer) { return subtract_from(integer, Fp::modulus()) != 0; }

template <int D>
__global__ void __launch_bounds__(kThreads) decode(StoredAffine<D>* points, uint32_t count, uint32_t* bad) {
  const uint32_t i = Team<D>::index();
  if (i >= count) return;
  const Words<12> x_integer = reverse_bytes(encoded_part(points[i].x));
  const Words<12> y_integer = reverse_bytes(encoded_part(points[i].y));
  const bool infinity = Team<D>::all(equal(x_integer, infinity_flag<D>()) && equal(y_integer, {}));
  const bool reduced = Team<D>::all(below_modulus(x_integer) && below_modulus(y_integer));

  const Field<D> x{from_integer(select(reduced, x_integer, {})).words},
      y{from_integer(select(reduced, y_integer, {})).words};
  const Fp two = Fp::one() + Fp::one();
  const Field<D> b{(two + two).words};  // 4, or 4 + 4i
  const bool on_curve = (squared(y) - squared(x) * x - b).is_zero();

  if (!infinity && !(reduced && on_curve)) *bad = i;
  store(points[i].x, x.words);
  store(points[i].y, y.words);
}

template <int D>
__global__ void __launch_bounds__(kThreads, 3)
    multiply(const StoredAffine<D>* table, const Scalar* scalars, uint32_t count, StoredXyzz<D>* out) {
  const uint32_t i = Team<D>::index();
  if (i >= count) return;
  const Words<8> integer = Fr32{scalars[i]}.integer();
  XyzzPoint<D> sum{};
#pragma unroll 1
  for (uint32_t window = 0; window < GeneratorTable::kWindows; ++window) {
    const int32_t digit = signed_digit(integer, window * GeneratorTable::kWidth, GeneratorTable::kWidth);
    if (digit == 0) continue;
    sum += AffinePoint<D>::load(table[window * GeneratorTable::kMultiples + abs(digit) - 1], digit < 0);
  }
  sum.store(out[i]);
}

// Infinity is (0, 0).
template <int D>
DEVICE void store_encoded(StoredAffine<D>& to, const AffinePoint<D>& point) {
  encoded_part(to.x) = reverse_bytes(point.is_infinity() ? infinity_flag<D>() : Fp{point.x.words}.integer());
  encoded_part(to.y) = reverse_bytes(Fp{point.y.words}.integer());
}

// A team inverts the product of a batch of ZZZ, and peels each inverse from it.
template <int D>
__global__ void __launch_bounds__(kThreads)
    to_affine(const StoredXyzz<D>* points, uint32_t count, bool encoded, StoredAffine<D>* out) {
  const uint32_t begin = Team<D>::index() * kInversionBatch, end = min(begin + kInversionBatch, count);
  if (begin >= count) return;

  Field<D> product = Field<D>::one();
  Field<D> before[kInversionBatch];
#pragma unroll 1
  for (uint32_t i = begin; i < end; ++i) {
    before[i - begin] = product;
    if (const auto point = XyzzPoint<D>::load(points[i]); !point.is_infinity()) product = product * point.zzz;
  }
  product = inverse(product);
#pragma unroll 1
  for (uint32_t i = end; i-- > begin;) {
    AffinePoint<D> affine{};
    if (const auto point = XyzzPoint<D>::load(points[i]); !point.is_infinity()) {
      affine = point.affine(product * before[i - begin]);
      product = product * point.zzz;
    }
    if (encoded) {
      store_encoded(out[i], affine);
    } else {
      affine.store(out[i]);
    }
  }
}

template <int D>
__global__ void __launch_bounds__(kThreads) widen(const StoredAffine<D>* points, uint32_t count, StoredXyzz<D>* out) {
  const uint32_t i = Team<D>::index();
  if (i >= count) return;
  const auto point = AffinePoint<D>::load(points[i]);
  (point.is_infinity() ? XyzzPoint<D>{} : XyzzPoint<D>{point.x, point.y, Field<D>::one(), Field<D>::one()})
      .store(out[i]);
}

}  // namespace key_points

template <int D>
void KeyPoints<D>::widen(cudaStream_t stream, const StoredAffine<D>* points, uint32_t count, StoredXyzz<D>* out) {
  launch<key_points::widen<D>, key_points::kThreads>(D * count, stream, points, count, out);
}

template <int D>
void KeyPoints<D>::decode(cudaStream_t stream, StoredAffine<D>* points, uint32_t count, uint32_t* bad) {
  launch<key_points::decode<D>, key_points::kThreads>(D * count, stream, points, count, bad);
}

template <int D>
void KeyPoints<D>::encode(cudaStream_t stream, const StoredXyzz<D>* points, uint32_t count, StoredAffine<D>* encoded) {
  using namespace key_points;
  launch<to_affine<D>, kThreads>(D * ceil_div(count, kInversionBatch), stream, points, count, true, encoded);
}

template <int D>
void KeyPoints<D>::make_affine(cudaStream_t stream, const StoredXyzz<D>* points, uint32_t count, StoredAffine<D>* out) {
  using namespace key_points;
  launch<to_affine<D>, kThreads>(D * ceil_div(count, kInversionBatch), stream, points, count, false, out);
}

template <int D>
void KeyPoints<D>::generate(cudaStream_t stream, const StoredAffine<D>* table, const Scalar* scalars, uint32_t count,
                            StoredXyzz<D>* scratch, StoredAffine<D>* encoded) {
  launch<key_points::multiply<D>, key_points::kThreads>(D * count, stream, table, scalars, count, scratch);
  encode(stream, scratch, count, encoded);
}

}  // namespace filprove::cuda
