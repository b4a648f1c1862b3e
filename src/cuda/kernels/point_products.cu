// One thread a product. The scalar is split as k = low + high·z², with both parts below 2^128, and multiplying by z² is
// nearly free. The two parts share their doublings, and one table of P to 8·P serves their signed digits of 4 bits.
//
// That is 128 doublings and about 70 additions: 2,000 multiplications. All threads take the same steps whatever their
// scalars are, except that a zero digit sits one out.
#include "cuda/arith/bits.cuh"
#include "cuda/arith/curve.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/point_products.hpp"

namespace filprove::cuda {
namespace {

using Point = XyzzPoint<1>;

constexpr uint32_t kThreads = 128;
constexpr uint32_t kWidth = 4, kMultiples = 1U << (kWidth - 1);
constexpr uint32_t kWindows = 128 / kWidth + 1;  // The last takes the sign of the one before it.

struct Split {
  Words<8> low, high;
};

// Long division, bit by bit, which is cheap beside the product. The quotient's bits enter as the dividend's leave.
DEVICE Split split(const Words<8>& integer) {
  constexpr Words<8> kDivisor{{kZSquared[0], kZSquared[1], kZSquared[2], kZSquared[3]}};
  Split parts{.low = {}, .high = integer};
#pragma unroll 1
  for (uint32_t step = 0; step < 256; ++step) {
    const uint32_t top = parts.high[7] >> 31;
    add_to(parts.high, Words<8>(parts.high));
    add_to(parts.low, Words<8>(parts.low));
    parts.low[0] |= top;
    if (Words<8> less = parts.low; subtract_from(less, Words<8>(kDivisor)) == 0) {
      parts.low = less;
      parts.high[0] |= 1;
    }
  }
  return parts;
}

DEVICE Point times(const Point& point, const Split& parts, const Fp& beta) {
  Point multiples[kMultiples];
  Point sum{};
#pragma unroll 1
  for (Point& multiple : multiples) {
    sum += point;
    multiple = sum;
  }

  sum = {};
#pragma unroll 1
  for (uint32_t window = kWindows; window-- > 0;) {
#pragma unroll 1
    for (uint32_t bit = 0; bit < kWidth && !sum.is_infinity(); ++bit) sum = sum.twice();
#pragma unroll 1
    for (uint32_t half = 0; half < 2; ++half) {
      const bool high = half == 1;
      const int32_t digit = signed_digit(select(high, parts.high, parts.low), window * kWidth, kWidth);
      if (digit == 0) continue;
      Point addend = multiples[abs(digit) - 1];
      if (high) addend.x = addend.x * beta;
      if ((digit < 0) != high) addend.y = -addend.y;
      sum += addend;
    }
  }
  return sum;
}

// Thread t has place t mod half in the second half of run t / half.
DEVICE uint32_t second_half_place(uint32_t t, uint32_t run_bits) {
  return run_bits == 0 ? t : t + (((t >> (run_bits - 1)) + 1) << (run_bits - 1));
}

__global__ void widen(const StoredAffine<1>* points, uint32_t count, StoredXyzz<1>* out) {
  const uint32_t i = thread_index();
  if (i >= count) return;
  const auto point = AffinePoint<1>::load(points[i], false);
  (point.is_infinity() ? Point{} : Point{point.x, point.y, Fp::one(), Fp::one()}).store(out[i]);
}

__global__ void __launch_bounds__(kThreads, 3)
    products(StoredXyzz<1>* points, uint32_t count, uint32_t run_bits, const Scalar* scalars, Coordinate<1> beta) {
  const uint32_t i = second_half_place(thread_index(), run_bits);
  if (i >= count) return;
  const Fr32 scalar{scalars[i >> run_bits]};
  const Point point = Point::load(points[i]);
  if (point.is_infinity() || equal(scalar.words, Fr32::one().words)) return;
  if (equal((-scalar).words, Fr32::one().words)) return store(points[i].y, (-point.y).words);
  times(point, split(scalar.integer()), load(beta)).store(points[i]);
}

__global__ void __launch_bounds__(kThreads) sums(StoredXyzz<1>* points, uint32_t count, uint32_t run_bits) {
  const uint32_t second = second_half_place(thread_index(), run_bits), first = second - (1U << (run_bits - 1));
  if (second >= count) return;
  const Point u = Point::load(points[first]);
  Point v = Point::load(points[second]);
#pragma unroll 1
  for (uint32_t half = 0; half < 2; ++half) {
    Point sum = u;
    sum += v;
    sum.store(points[half == 0 ? first : second]);
    v.y = -v.y;
  }
}

}  // namespace

void widen_points(cudaStream_t stream, const StoredAffine<1>* points, uint32_t count, StoredXyzz<1>* out) {
  launch<widen>(count, stream, points, count, out);
}

void multiply_points(cudaStream_t stream, StoredXyzz<1>* points, uint32_t count, uint32_t run_bits,
                     const Scalar* scalars, const Coordinate<1>& beta) {
  launch<products, kThreads>(run_bits == 0 ? count : count / 2, stream, points, count, run_bits, scalars, beta);
}

void add_and_subtract(cudaStream_t stream, StoredXyzz<1>* points, uint32_t count, uint32_t run_bits) {
  launch<sums, kThreads>(count / 2, stream, points, count, run_bits);
}

}  // namespace filprove::cuda
