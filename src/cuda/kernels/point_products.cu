// One thread a product. The scalar k, or −k if that is shorter, is split as low + high·z², with both parts below 2^128,
// and multiplying by z² is nearly free. The two parts share their doublings, and one table of P to 8·P serves their
// signed digits of 4 bits. The table's points share a Z, so they are added as affine ones.
//
// That is 128 doublings and about 70 additions: 1,500 multiplications. All threads take the same steps whatever their
// scalars are, except that a zero digit sits one out, and a short scalar its first doublings.
//
// Two levels of a transform take four products for a block's quarters (a, b, c, d). With the twiddle W, and then w and
// i·w, they give
//
//   (a + W·c) ± (w·b + w·W·d)        (a − W·c) ± i·(w·b − w·W·d)
//
// In that form the fourth is by i = √−1, which is ±z³. So its low is zero and its high has 64 bits, six of them set,
// and it costs two fifths of another.
#include <bit>

#include "cuda/arith/bits.cuh"
#include "cuda/arith/jacobian.cuh"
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

// Returns the Z that the multiples share: the product of their own.
DEVICE Fp tabulate(const AffinePoint<1>& point, AffinePoint<1> (&multiples)[kMultiples]) {
  Fp own[kMultiples], before[kMultiples], product = Fp::one();
  JacobianPoint sum{};
#pragma unroll 1
  for (uint32_t k = 0; k < kMultiples; ++k) {
    sum += point;
    multiples[k] = {sum.x, sum.y};
    own[k] = sum.z;
    before[k] = product;
    product = product * sum.z;
  }

  product = Fp::one();
#pragma unroll 1
  for (uint32_t k = kMultiples; k-- > 0;) {
    const Fp others = before[k] * product, square = squared(others);
    multiples[k] = {multiples[k].x * square, multiples[k].y * (square * others)};
    product = product * own[k];
  }
  return product;
}

// The point's own X and Y are taken as affine too, so its ZZ and ZZZ come in only at the end.
DEVICE Point times(const Point& point, const Split& parts, const Fp& beta) {
  AffinePoint<1> multiples[kMultiples];
  const Fp shared_z = tabulate({point.x, point.y}, multiples);

  JacobianPoint sum{};
#pragma unroll 1
  for (uint32_t window = kWindows; window-- > 0;) {
#pragma unroll 1
    for (uint32_t bit = 0; bit < kWidth && !sum.is_infinity(); ++bit) sum = sum.twice();
#pragma unroll 1
    for (uint32_t half = 0; half < 2; ++half) {
      const bool high = half == 1;
      const int32_t digit = signed_digit(select(high, parts.high, parts.low), window * kWidth, kWidth);
      if (digit == 0) continue;
      AffinePoint<1> addend = multiples[abs(digit) - 1];
      if (high) addend.x = addend.x * beta;
      if ((digit < 0) != high) addend.y = -addend.y;
      sum += addend;
    }
  }
  const Fp z = sum.z * shared_z, zz = squared(z);
  return {sum.x, sum.y, zz * point.zz, zz * z * point.zzz};
}

// The last `length` points of each block of 2^bits. Threads take them in order.
struct Tails {
  uint32_t bits, length;

  uint32_t among(uint32_t count) const { return (count >> bits) * length; }
  DEVICE uint32_t place(uint32_t thread) const { return ((thread / length + 1) << bits) - length + thread % length; }
};

Tails second_halves(uint32_t bits) { return {bits, 1U << (bits - 1)}; }

// The next three give the scalar of point i, in blocks of 2^bits.
struct OneForEachBlock {
  const Scalar* scalars;

  DEVICE Fr32 operator()(uint32_t i, uint32_t bits) const { return {scalars[i >> bits]}; }
};

// w, W and w·W for the quarters b, c and d.
struct ByQuarter {
  const Scalar *first_level, *second_level;

  DEVICE Fr32 operator()(uint32_t i, uint32_t bits) const {
    const uint32_t block = i >> bits, quarter = i >> (bits - 2) & 3;
    const Fr32 first{first_level[block]}, second{second_level[size_t{2} * block]};
    return quarter == 1 ? second : quarter == 2 ? first : first * second;
  }
};

struct OneForAll {
  Scalar scalar;

  DEVICE Fr32 operator()(uint32_t /*i*/, uint32_t /*bits*/) const { return {scalar}; }
};

template <class Scalars>
__global__ void __launch_bounds__(kThreads, 3)
    products(StoredXyzz<1>* points, uint32_t count, Tails tails, Scalars scalars, Coordinate<1> beta) {
  const uint32_t i = tails.place(thread_index());
  if (i >= count) return;
  Point point = Point::load(points[i]);
  if (point.is_infinity()) return;

  const Fr32 scalar = scalars(i, tails.bits);
  Words<8> integer = scalar.integer();
  if (const Words<8> opposite = (-scalar).integer(); opposite[7] < integer[7]) {
    integer = opposite;
    point.y = -point.y;
  }
  if (!equal(integer, {{1}})) point = times(point, split(integer), load(beta));
  point.store(points[i]);
}

// (u, v) ← (u + v, u − v), where v is in a second half and u in the same place of the first.
__global__ void __launch_bounds__(kThreads) sums(StoredXyzz<1>* points, uint32_t count, Tails halves) {
  const uint32_t second = halves.place(thread_index()), first = second - halves.length;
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

template <class Scalars>
void multiply_tails(const PointProducts& on, Tails tails, const Scalars& scalars) {
  launch<products<Scalars>, kThreads>(tails.among(on.count), on.stream, on.points, on.count, tails, scalars, on.beta);
}

void add_and_subtract(const PointProducts& on, uint32_t bits) {
  launch<sums, kThreads>(on.count / 2, on.stream, on.points, on.count, second_halves(bits));
}

}  // namespace

void PointProducts::multiply(const Scalar* scalars) const { multiply_tails(*this, {0, 1}, OneForEachBlock{scalars}); }

void PointProducts::one_level(uint32_t level, const Scalar* twiddles) const {
  const uint32_t bits = std::countr_zero(count) - level;
  multiply_tails(*this, second_halves(bits), OneForEachBlock{twiddles + (size_t{1} << level)});
  add_and_subtract(*this, bits);
}

void PointProducts::two_levels(uint32_t level, const Scalar* twiddles, const Scalar& quarter_turn) const {
  const uint32_t bits = std::countr_zero(count) - level, quarter = 1U << (bits - 2);
  const ByQuarter scalars{twiddles + (size_t{1} << level), twiddles + (size_t{2} << level)};
  multiply_tails(*this, {bits, 3 * quarter}, scalars);
  add_and_subtract(*this, bits);
  multiply_tails(*this, {bits, quarter}, OneForAll{quarter_turn});
  add_and_subtract(*this, bits - 1);
}

}  // namespace filprove::cuda
