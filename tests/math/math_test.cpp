#include "math/curve.hpp"
#include "support/expect.hpp"

namespace filprove {
namespace {

TEST(Fr, NamedValuesAreReducedDigests) {
  EXPECT_EQ(Fr::named("row").hex(), "634768dae1474506e4bf7d341890542b09987d7e6aea5d446c02e37581a56954");
  EXPECT_EQ(Fr::named("input").hex(), "557ec608bf330ccab47bf5b9a8662265d072f3498681e18991675e77fd992c1f");  // above r
}

TEST(Fr, BytesMustBeBelowTheModulus) {
  Bytes32 bytes = (-Fr::one()).le_bytes();
  EXPECT_EQ(Fr::from_le_bytes(bytes), -Fr::one());
  EXPECT_EQ(Fr::from_be_bytes((-Fr(2)).be_bytes()), -Fr(2));
  ++bytes[0];
  EXPECT_FALSE(Fr::from_le_bytes(bytes));
}

TEST(Fr, RootsOfUnityHaveTheirOrders) {
  EXPECT_EQ(Fr::root_of_unity(0), Fr::one());
  EXPECT_EQ(Fr::root_of_unity(1), -Fr::one());
  for (unsigned log2 = 1; log2 <= Fr::kTwoAdicity; ++log2) {
    EXPECT_EQ(Fr::root_of_unity(log2).square(), Fr::root_of_unity(log2 - 1));
  }
}

TEST(Fr, InvertsManyAtOnce) {
  std::vector<Fr> values{Fr(2), Fr::named("x"), -Fr::one()};
  const std::vector<Fr> before = values;
  invert_all(values);
  for (size_t i = 0; i < values.size(); ++i) EXPECT_EQ(values[i] * before[i], Fr::one());
  EXPECT_EQ(Fr(3).pow_vartime(5), Fr(243));
}

template <class Point>
void check_group_law() {
  const Point g = Point::generator();
  EXPECT_EQ(g + g, g.twice());
  EXPECT_EQ(g.twice() + g, g * Fr(3));
  EXPECT_EQ(g + Point(), g);
  EXPECT_TRUE((g + g * -Fr::one()).affine().is_infinity());
}

TEST(Curves, AdditionIsComplete) {
  check_group_law<G1>();
  check_group_law<G2>();
}

TEST(Pairing, IsBilinearAndNotTrivial) {
  const Fr a = Fr::named("a"), b = Fr::named("b");
  const auto pair = [](const Fr& x, const Fr& y) {
    return std::pair((G1::generator() * x).affine(), (G2::generator() * y).affine());
  };
  EXPECT_TRUE(pairing_product_is_one(std::array{pair(a, b), pair(-a * b, Fr::one()), pair(Fr{}, b)}));
  EXPECT_FALSE(pairing_product_is_one(std::array{pair(a, b), pair(-a, Fr::one())}));
}

}  // namespace
}  // namespace filprove
