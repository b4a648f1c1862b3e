// The device's Fp and Fp2 against blst's, on every representative that lazy reduction allows.
#include <blst.h>

#include <bit>

#include "field_operations.hpp"
#include "gpu.hpp"

namespace filprove::cuda {
namespace {

constexpr Words<12> kP{{0xffffaaab, 0xb9feffff, 0xb153ffff, 0x1eabfffe, 0xf6b0f624, 0x6730d2a0, 0xf38512bf, 0x64774b84,
                        0x434bacd7, 0x4b1ba7b6, 0x397fe69a, 0x1a0111ea}};

// a + times·b, modulo 2^384.
Words<12> plus(Words<12> a, int64_t times, const Words<12>& b) {
  int64_t carry = 0;
  for (int i = 0; i < 12; ++i, carry >>= 32) a[i] = uint32_t(carry += a[i] + times * b[i]);
  return a;
}

// An element of Fp is one of Fp2 too, so one oracle serves both.
template <int D>
blst_fp2 reduced(const Coordinate<D>& value) {
  blst_fp2 result{};
  for (int part = 0; part < D; ++part) {
    const Words<12> less = plus(value.part[part], -1, kP);
    result.fp[part] = std::bit_cast<blst_fp>(less[11] >> 31 == 0 ? less : value.part[part]);
  }
  return result;
}

template <class... Operands>
blst_fp2 by(void (*operation)(blst_fp2*, const Operands*...), const Operands&... operands) {
  blst_fp2 result;
  operation(&result, &operands...);
  return result;
}

template <int D>
bool same(const Coordinate<D>& got, const blst_fp2& expected) {
  using Limbs = std::array<uint64_t, 6>;
  for (int part = 0; part < D; ++part) {
    if (std::bit_cast<Limbs>(got.part[part]) != std::bit_cast<Limbs>(expected.fp[part])) return false;
  }
  return true;
}

template <class Degree>
class Fields : public Gpu {
 protected:
  static constexpr int D = Degree::value;

  // Near 0, p and 2p, and near powers of two at the ends of words and of the inversion's limbs.
  static std::vector<Words<12>> edges() {
    const Words<12> one{{1}};
    std::vector<Words<12>> values{{}, one, plus(kP, -1, one), kP, plus(kP, 1, one), plus(plus(kP, 1, kP), -1, one)};
    for (const int bit : {30, 32, 192, 352, 360, 380, 381}) {
      Words<12> power{};
      power[bit / 32] = 1U << bit % 32;
      values.insert(values.end(), {power, plus(power, -1, one), plus(plus(kP, 1, kP), -1, power)});
    }
    return values;
  }

  // Runs of zeros and of ones make long carries.
  Words<12> draw() {
    Words<12> value;
    for (int i = 0; i < 12; ++i) value[i] = std::array{0U, ~0U, uint32_t(random()), uint32_t(random())}[random() % 4];
    value[11] %= 2 * kP[11];
    return value;
  }

  std::vector<FieldOperands<D>> operands() {
    std::vector<FieldOperands<D>> list;
    const auto add = [&](const Words<12>& a, const Words<12>& b, const Words<12>& other) {
      FieldOperands<D>& pair = list.emplace_back();
      pair.a.part[D - 1] = pair.b.part[D - 1] = other;
      pair.a.part[0] = a, pair.b.part[0] = b;
    };
    const std::vector<Words<12>> special = edges();
    for (const Words<12>& a : special) {
      for (const Words<12>& b : special) add(a, b, b);
    }
    for (int i = 0; i < (kEmulated ? 1000 : 50'000); ++i) add(draw(), draw(), draw());
    return list;
  }
};

using Degrees = testing::Types<std::integral_constant<int, 1>, std::integral_constant<int, 2>>;
TYPED_TEST_SUITE(Fields, Degrees);

TYPED_TEST(Fields, EveryOperationEqualsBlsts) {
  constexpr int D = TestFixture::D;
  const std::vector<FieldOperands<D>> operands = this->operands();
  const DeviceMemory in = this->upload(operands), out(operands.size() * sizeof(FieldResults<D>));
  apply_field_operations(*this->stream, in.as<FieldOperands<D>>(), operands.size(), out.as<FieldResults<D>>());
  const auto results = this->template download<FieldResults<D>>(out);

  for (size_t i = 0; i < operands.size() && !this->HasFailure(); ++i) {
    const blst_fp2 a = reduced(operands[i].a), b = reduced(operands[i].b), zero{};
    const FieldResults<D>& got = results[i];
    EXPECT_TRUE(same(got.sum, by(blst_fp2_add, a, b))) << i;
    EXPECT_TRUE(same(got.difference, by(blst_fp2_sub, a, b))) << i;
    EXPECT_TRUE(same(got.negative, by(blst_fp2_sub, zero, a))) << i;
    EXPECT_TRUE(same(got.product, by(blst_fp2_mul, a, b))) << i;
    EXPECT_TRUE(same(got.square, by(blst_fp2_sqr, a))) << i;
    EXPECT_TRUE(same(got.dot, by(blst_fp2_mul, by(blst_fp2_add, a, b), b))) << i;
    EXPECT_TRUE(same(got.inverse, by(blst_fp2_inverse, a))) << i;
    EXPECT_EQ(got.is_zero.part[D - 1][0] == 1, same(std::bit_cast<Coordinate<2>>(a), zero)) << i;
  }
}

}  // namespace
}  // namespace filprove::cuda
