// The NTT against its definition, and the sums of points against closed forms.
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "cpu/batch_adder.hpp"
#include "cpu/fixed_base.hpp"
#include "cpu/msm.hpp"
#include "cpu/ntt.hpp"
#include "cpu/quotient.hpp"
#include "support/expect.hpp"
#include "support/random_circuit.hpp"

namespace filprove::cpu {
namespace {

std::vector<Fr> random_scalars(size_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Fr> scalars(count);
  for (Fr& scalar : scalars) scalar = test::random_fr(random);
  return scalars;
}

Fr horner(std::span<const Fr> coefficients, const Fr& x) {
  Fr value{};
  for (size_t i = coefficients.size(); i-- > 0;) value = value * x + coefficients[i];
  return value;
}

TEST(Ntt, EvaluatesOnTheRootsOfUnityAndComesBack) {
  ThreadPool pool(3);
  for (const unsigned log2 : {0, 1, 2, 3, 6, 11, 12, 13, 15}) {
    const std::vector<Fr> coefficients = random_scalars(size_t{1} << log2, log2);
    std::vector<Fr> values = coefficients;
    ntt(values, pool);
    for (size_t i = 0; i < values.size(); i += values.size() / 37 + 1) {
      ASSERT_EQ(values[i], horner(coefficients, Fr::root_of_unity(log2).pow_vartime(i))) << log2 << ", " << i;
    }
    inverse_ntt(values, pool);
    EXPECT_TRUE(values == coefficients) << log2;
  }
}

TEST(Quotient, TimesTheVanishingPolynomialIsABMinusC) {
  ThreadPool pool(3);
  const Fr x = Fr::named("x");
  const auto at_x = [&](std::vector<Fr> values) { return inverse_ntt(values, pool), horner(values, x); };
  for (const size_t n : {1, 2, 64, 8192}) {
    const Rows rows{random_scalars(n, 1), random_scalars(n, 2)};
    std::vector<Fr> c(n);
    for (size_t i = 0; i < n; ++i) c[i] = rows.a[i] * rows.b[i];
    const std::vector<Fr> h = quotient(rows, pool);
    EXPECT_EQ(h.size(), n - 1);
    EXPECT_EQ(horner(h, x) * (x.pow_vartime(n) - Fr::one()), at_x(rows.a) * at_x(rows.b) - at_x(c)) << n;
  }
}

template <class Group>
class Sum : public testing::Test {
 protected:
  // Points whose logarithms are known, so that any sum of them takes one multiplication to check.
  struct Terms {
    std::vector<Affine<Group>> points;
    std::vector<Fr> logs, scalars;

    void add(const Affine<Group>& point, const Fr& log, const Fr& scalar) {
      points.push_back(point), logs.push_back(log), scalars.push_back(scalar);
    }
    void add(const Fr& log, const Fr& scalar) { add(times_generator(log).affine(), log, scalar); }

    Jacobian<Group> expected() const {
      Fr total{};
      for (size_t i = 0; i < logs.size(); ++i) total += logs[i] * scalars[i];
      return times_generator(total);
    }
  };

  static Jacobian<Group> times_generator(const Fr& scalar) { return Jacobian<Group>::generator() * scalar; }

  // G, 2G, 3G ... with random scalars.
  static Terms progression(size_t count) {
    Terms terms;
    Jacobian<Group> point;
    for (const Fr& scalar : random_scalars(count, count)) {
      point += Jacobian<Group>::generator();
      terms.add(point.affine(), Fr(terms.logs.size() + 1), scalar);
    }
    return terms;
  }

  // Equal scalars send their points to one bucket, where they meet as P + P, P − P and infinity.
  static Terms awkward() {
    const Fr k = Fr::named("k"), p = Fr::named("p"), one = Fr::one();
    Terms terms;
    for (const Fr& scalar : {k, Fr{}, one, -one, -k}) {
      for (const Fr& log : {Fr{}, p, p, -p, -p, p, -p, Fr{}, p + p, p}) terms.add(log, scalar);
    }
    terms.add(one, k);
    return terms;
  }

  ThreadPool pool_{3};
};

using Groups = testing::Types<Group1, Group2>;
TYPED_TEST_SUITE(Sum, Groups);

TYPED_TEST(Sum, MsmAtAwkwardLengths) {
  for (const size_t length : {0, 1, 2, 3, 31, 32, 33, 255, 257, 1023, 1025}) {
    const auto terms = this->progression(length);
    EXPECT_EQ(msm_vartime<TypeParam>(terms.points, terms.scalars, this->pool_), terms.expected()) << length;
  }
}

TYPED_TEST(Sum, MsmAtEveryWindowWithZerosInfinityAndRepeats) {
  const auto terms = this->awkward();
  for (unsigned window = 2; window <= 17; ++window) {
    const Tiling tiling{window, window < 8 ? terms.points.size() / window : 1};
    EXPECT_EQ(msm_vartime<TypeParam>(terms.points, terms.scalars, tiling, this->pool_), terms.expected()) << window;
  }
}

// With one awkward term in each batch, they meet in the affine buckets themselves.
TYPED_TEST(Sum, MsmWithAffineBucketsOverManyBatches) {
  const auto awkward = this->awkward(), filler = this->progression(BatchAdder<TypeParam>::kBatch - 1);
  typename TestFixture::Terms terms;
  for (size_t i = 0; i < awkward.points.size(); ++i) {
    terms.add(awkward.points[i], awkward.logs[i], awkward.scalars[i]);
    for (size_t j = 0; j < filler.points.size(); ++j) {
      terms.add(filler.points[j], filler.logs[j], i < 3 ? filler.scalars[j] : Fr{});
    }
  }
  EXPECT_EQ(msm_vartime<TypeParam>(terms.points, terms.scalars, Tiling{13, 1}, this->pool_), terms.expected());
}

TEST(Tiling, NeverLeavesASliceWithOnePoint) {
  for (const size_t threads : {1, 2, 16, 256}) {
    for (size_t points = 2; points < 600; ++points) EXPECT_GE(points / best_tiling(points, threads).slices, 2U);
  }
  EXPECT_GT(best_tiling(1 << 27, 256).slices, 8U);
}

TYPED_TEST(Sum, PlainSumOfEveryPrefix) {
  for (const auto& terms : {this->awkward(), this->progression(70)}) {
    std::vector<const Affine<TypeParam>*> chosen;
    Jacobian<TypeParam> expected;
    EXPECT_EQ(sum_vartime<TypeParam>(chosen), expected);
    for (const auto& point : terms.points) {
      chosen.push_back(&point);
      expected += point;
      EXPECT_EQ(sum_vartime<TypeParam>(chosen), expected) << chosen.size();
    }
  }
}

TYPED_TEST(Sum, GeneratorTableEqualsPlainMultiplication) {
  constexpr size_t kBytes = Affine<TypeParam>::kEncodedBytes;
  std::vector<Fr> scalars = random_scalars(20, 5);
  for (unsigned bit = 0; bit < Fr::kBits; ++bit) {
    const Fr power = Fr(2).pow_vartime(bit);
    scalars.insert(scalars.end(), {power, power - Fr::one(), -power});
  }
  Bytes expected(scalars.size() * kBytes);
  for (size_t i = 0; i < scalars.size(); ++i) {
    this->times_generator(scalars[i]).affine().encode(std::span(expected).subspan(i * kBytes).template first<kBytes>());
  }
  for (const unsigned window : {2, 3, 5, 10, 16}) {
    Bytes encoded(expected.size());
    GeneratorTable<TypeParam>(window, this->pool_).multiply_vartime(scalars, encoded, this->pool_);
    EXPECT_TRUE(encoded == expected) << window;
  }
}

}  // namespace
}  // namespace filprove::cpu
