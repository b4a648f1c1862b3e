// The NTT, the MSM and the bit sums, against the CPU's and against closed forms.
#include "cpu/msm.hpp"
#include "cpu/ntt.hpp"
#include "cuda/bit_sums.hpp"
#include "cuda/kernels/arbitrary.hpp"
#include "cuda/msm.hpp"
#include "cuda/transforms.hpp"
#include "gpu.hpp"

namespace filprove::cuda {
namespace {

using groth16::Windows;

std::vector<Fr> bit_reversed(const std::vector<Fr>& values) {
  std::vector<Fr> reversed(values.size());
  for (size_t i = 0, j = 0; i < values.size(); ++i) {
    reversed[j] = values[i];
    size_t bit = values.size() / 2;
    for (; (j & bit) != 0; bit /= 2) j ^= bit;
    j |= bit;
  }
  return reversed;
}

class Ntt : public Gpu {
 protected:
  void check(uint32_t log2, Points points, const Transforms& transforms) {
    SCOPED_TRACE(testing::Message() << "2^" << log2 << (points == Points::coset ? " on the coset" : ""));
    std::vector<Fr> coefficients = random_scalars(size_t{1} << log2);
    for (size_t i = 1; i < coefficients.size(); i += 5) coefficients[i] = i % 2 == 0 ? Fr{} : -Fr::one();

    std::vector<Fr> values = coefficients;
    if (points == Points::coset) cpu::scale(values, Fr::one(), Fr::root_of_unity(log2 + 1), pool);
    cpu::ntt(values, pool);

    const DeviceMemory data = upload(coefficients);
    transforms.run(*stream, {data.as<Scalar>(), log2, {Leg::evaluate(points)}});
    EXPECT_TRUE(download<Fr>(data) == bit_reversed(values));

    transforms.run(*stream, {data.as<Scalar>(), log2, {Leg::interpolate(points)}});
    cpu::scale(coefficients, Fr(coefficients.size()), Fr::one(), pool);
    EXPECT_TRUE(download<Fr>(data) == coefficients);
  }

  // One route with both kinds of turn, of factor and of source, against its legs one by one, with the rest on the host.
  void check_route(uint32_t log2, bool from_values, const Transforms& transforms) {
    SCOPED_TRACE(testing::Message() << "2^" << log2 << (from_values ? " from values" : ""));
    const size_t n = size_t{1} << log2;
    const std::vector<Fr> given = random_scalars(n), table = random_scalars(RowCode::kValues),
                          others = random_scalars(n);
    std::vector<RowCode> codes(n);
    for (RowCode& code : codes)
      code = random() % 4 == 0 ? RowCode::wide() : RowCode::small(int(random() % 8) - 4, int(random() % 8) - 4);
    std::vector<Fr> expected(n), degrees(n);
    for (size_t i = 0; i < n; ++i) {
      const RowCode code = codes[i];
      expected[i] = code.is_wide() ? given[i] : table[code.values()];
      degrees[i] = Fr((n - cpu::reverse_bits(i, log2)) % n);
    }

    const DeviceMemory data = upload(given), on_card[]{upload(codes), upload(table), upload(others)};
    const Factors factors{from_values ? on_card[2].as<Scalar>() : nullptr, !from_values};
    std::vector legs{Leg::evaluate(Points::coset, factors), Leg::interpolate(Points::domain)};
    if (from_values) legs.insert(legs.begin(), Leg::interpolate(Points::domain));
    transforms.run(*stream, {data.as<Scalar>(), log2, legs, {on_card[0].as<RowCode>(), on_card[1].as<Scalar>()}});

    for (const Leg& leg : legs) {
      const DeviceMemory alone = upload(expected);
      transforms.run(*stream, {alone.as<Scalar>(), log2, {{leg.is_inverse, leg.points}}}, true);
      expected = download<Fr>(alone);
      for (size_t i = 0; i < n && !leg.is_inverse; ++i) expected[i] *= from_values ? others[i] : degrees[i];
    }
    EXPECT_TRUE(download<Fr>(data) == expected);
  }
};

TEST_F(Ntt, EqualsTheCpusAtEverySize) {
  const Transforms transforms(*bus, false);
  for (uint32_t log2 = 0; log2 <= (kEmulated ? 13 : 20); ++log2) {
    check(log2, Points::domain, transforms);
    check(log2, Points::coset, transforms);
  }
  if (kEmulated) check(18, Points::coset, transforms);  // the first size that needs the twiddles' upper level
}

// The sizes have every kind of pass: whole and partial ones, with and without the twist.
TEST_F(Ntt, OnTheTensorCoresEqualsTheCpus) {
  const Transforms transforms(*bus, true);
  if (kEmulated) return check(kLeastTensorLog2, Points::coset, transforms);
  for (uint32_t log2 = kLeastTensorLog2; log2 <= 22; ++log2) {
    check(log2, log2 % 2 == 0 ? Points::domain : Points::coset, transforms);
  }
}

TEST_F(Ntt, ARouteEqualsItsLegsOneByOne) {
  const Transforms plain(*bus, false), tensor(*bus, true);
  for (const bool from_values : {false, true}) {
    for (const uint32_t log2 : {1, 5, 11}) check_route(log2, from_values, plain);
    for (uint32_t log2 = kLeastTensorLog2; log2 <= (kEmulated ? kLeastTensorLog2 : 19); ++log2)
      check_route(log2, from_values, tensor);
  }
}

// The CPU would take minutes for these.
TEST_F(Ntt, OnTheTensorCoresEqualsThePlainOneUpToTheLargestSize) {
  if (kEmulated) GTEST_SKIP() << "no GPU";
  const Transforms plain(*bus, false), tensor(*bus, true);
  for (uint32_t log2 = 23; log2 <= kMostTensorLog2; ++log2) {
    constexpr size_t kCompared = 4096;  // Each depends on all values.
    const DeviceMemory data(sizeof(Scalar) << log2);
    const auto sample = [&](const Transforms& transforms) {
      fill_arbitrary(*stream, data.as<Words<4>>(), size_t{2} << log2);
      const std::vector legs{Leg::evaluate(Points::coset, {.degree = true}), Leg::interpolate(Points::domain),
                             Leg::evaluate(Points::domain)};
      transforms.run(*stream, {data.as<Scalar>(), log2, legs});
      transforms.run(*stream, {data.as<Scalar>(), log2, {Leg::interpolate(Points::coset)}});
      plain.run(*stream, {data.as<Scalar>(), log2, {Leg::evaluate(Points::domain)}});
      std::vector<Fr> values(kCompared);
      stream->copy(values.data(), data.as<Scalar>(), kCompared * sizeof(Fr));
      stream->finish();
      return values;
    };
    EXPECT_TRUE(sample(tensor) == sample(plain)) << "2^" << log2;
  }
}

std::vector<uint32_t> awkward_lengths() {
  std::vector<uint32_t> lengths{0, 1, 2, 31, 33};
  for (const int k : kEmulated ? std::vector{6} : std::vector{6, 9, 12, 15}) {
    lengths.insert(lengths.end(), {(1U << k) - 1, 1U << k, (1U << k) + 1});
  }
  return lengths;
}

template <int kDegree, bool kIsAffine>
struct Method {
  static constexpr int D = kDegree;
  static constexpr bool kAffine = kIsAffine;
};

template <class M>
class Sums : public Gpu {
 protected:
  static constexpr int D = M::D;
  using Group = HostGroup<D>;
  using Point = HostPoint<D>;

  void SetUp() override {
    Gpu::SetUp();
    if (!IsSkipped() && M::kAffine) adder = std::make_unique<AffineAdder>(1, Rank::steps);
  }

  // Small multiples of the generator, so that sums have a closed form and often meet P + P, P − P and infinity.
  void draw_points(size_t count, int spread) {
    std::vector<Affine<Group>> multiples{{}};
    for (Point sum; int(multiples.size()) <= spread;) multiples.push_back((sum += Point::generator()).affine());
    logarithms.clear(), points.clear();
    for (size_t i = 0; i < count; ++i) {
      const size_t k = random() % multiples.size();
      const bool negative = random() % 2 == 0;
      logarithms.push_back(negative ? -Fr(k) : Fr(k));
      points.push_back(negative ? (-Point(multiples[k])).affine() : multiples[k]);
    }
  }

  Point closed_form(const std::vector<Fr>& scalars) const {
    Fr sum{};
    for (size_t i = 0; i < scalars.size(); ++i) sum += scalars[i] * logarithms[i];
    return Point::generator() * sum;
  }

  std::vector<Fr> awkward_scalars(size_t count) {
    std::vector<Fr> scalars = random_scalars(count);
    const std::array special{Fr{}, Fr::one(), -Fr::one(), Fr(2).pow_vartime(254), Fr(2).pow_vartime(128) - Fr::one()};
    for (size_t i = 1; i < count; i += 3) scalars[i] = special[random() % special.size()];
    return scalars;
  }

  template <class Work>
  std::vector<Point> run(size_t bytes, const Work& work) {
    const DeviceMemory memory(bytes), device_points = upload(points);
    constexpr size_t kResultBytes = 3 * Windows::kMostPlanes * sizeof(StoredJacobian<D>);
    const PinnedMemory pinned(kResultBytes);
    Mailbox mailbox;
    Arena arena(memory.bytes()), results({pinned.as<std::byte>(), kResultBytes});
    const auto result =
        work(Summing{*stream, mailbox, adder.get(), true}, arena, device_points.as<StoredAffine<D>>(), results);
    stream->finish();
    return result();
  }

  // In no more memory than the layout asks for.
  std::vector<Point> msms(const std::vector<std::vector<Fr>>& sets, uint32_t windows, uint32_t capacity,
                          Repeats repeats) {
    std::vector<DeviceMemory> memory;
    std::vector<const Scalar*> scalars;
    scalars.reserve(sets.size());
    for (const std::vector<Fr>& set : sets) scalars.push_back(memory.emplace_back(upload(set)).template as<Scalar>());
    const auto terms = uint32_t(points.size());
    const groth16::MsmLayout layout{Windows::of(windows), M::kAffine, std::clamp(terms, 1U, capacity)};
    return run(layout.bytes({terms, uint32_t(sets.size()), D}),
               [&](const Summing& on, Arena& arena, auto* bases, Arena& results) {
                 Msm<D> sum(on, arena, scalars, terms, repeats, layout);
                 sum.add({}, 0, terms, bases);
                 return sum.finish(results);
               });
  }

  Point msm(const std::vector<Fr>& scalars, uint32_t windows = 24, uint32_t capacity = 1U << 20) {
    return msms({scalars}, windows, capacity, Repeats::unlikely)[0];
  }

  std::vector<Point> bit_sums(const std::vector<BitVector>& witnesses, const BitVector* usual = nullptr) {
    std::vector<DeviceMemory> bits;
    const auto on_card = [&](const BitVector& some) {
      return bits.emplace_back(upload(std::vector(some.words().begin(), some.words().end()))).template as<uint64_t>();
    };
    BatchBits batch{.usual = usual != nullptr ? on_card(*usual) : nullptr};
    for (const BitVector& witness : witnesses) batch.bits[batch.count++] = on_card(witness);
    const size_t bytes = groth16::pass_bytes(3000, 1U << batch.count, D) + (2 * sizeof(StoredXyzz<D>) << batch.count);
    return run(bytes, [&](const Summing& on, Arena& arena, auto* bases, Arena& results) {
      BitSums<D> sums(on, arena, batch, points.size());
      sums.add({}, 0, points.size(), points.size(), bases, arena);
      return sums.finish(results);
    });
  }

  std::unique_ptr<AffineAdder> adder;
  std::vector<Fr> logarithms;
  std::vector<Affine<Group>> points;
};

using Methods = testing::Types<Method<1, false>, Method<2, false>, Method<1, true>, Method<2, true>>;
TYPED_TEST_SUITE(Sums, Methods);

TYPED_TEST(Sums, MsmEqualsTheCpusAtAwkwardLengths) {
  for (const uint32_t length : awkward_lengths()) {
    this->draw_points(length, 40);
    const std::vector<Fr> scalars = this->awkward_scalars(length);
    const auto sum = this->msm(scalars, Windows::kMost);
    EXPECT_EQ(sum, cpu::msm_vartime<typename TestFixture::Group>(this->points, scalars, this->pool)) << length;
    EXPECT_EQ(sum, this->closed_form(scalars)) << length;
  }
}

TYPED_TEST(Sums, MsmHoldsAtEveryWindowSize) {
  this->draw_points(kEmulated ? 7 : 1000, 40);
  const std::vector<Fr> scalars = this->awkward_scalars(this->points.size());
  for (uint32_t windows = kEmulated ? 19 : Windows::kFewest; windows <= Windows::kMost; windows += kEmulated ? 3 : 1) {
    EXPECT_EQ(this->msm(scalars, windows), this->closed_form(scalars)) << windows << " windows";
  }
}

// With the base 16, the digits (10, 5) and (11, 5) lie on either side of a corner of the hexagon, and (8, 0) on an
// edge. Each scalar has one such digit in every window, times a unit. The others lie at the corners and edges of π·V.
TYPED_TEST(Sums, MsmHoldsAtTheEdgesOfTheDigits) {
  const Fr w = omega(), third = Fr(3).inverse(), half = Fr(2).inverse();
  for (const uint32_t windows : {kEmulated ? 30U : Windows::kFewest, Windows::kMost}) {
    const uint64_t m = Windows::of(windows).base;
    Fr ones{};
    for (uint32_t i = 0; i + 1 < windows; ++i) ones = ones * Fr(m) + Fr::one();
    std::vector<Fr> seeds{third, (Fr(2) + w) * third, half, w * half + half, w * half};
    for (const uint64_t up : {0, 1}) {
      for (const Fr& digit : {Fr(2 * m / 3 + up) + Fr(m / 3) * w, Fr(2 * m / 3) + Fr(m / 3 + up) * w, Fr(m / 2 + up)}) {
        seeds.insert(seeds.end(), {digit, digit * ones});
      }
    }
    std::vector<Fr> scalars;
    for (Fr seed : seeds) {
      for (int unit = 0; unit < 6; ++unit, seed *= -w)
        scalars.insert(scalars.end(), {seed, seed + Fr::one(), seed - w});
    }
    this->draw_points(scalars.size(), 40);
    EXPECT_EQ(this->msm(scalars, windows), this->closed_form(scalars)) << windows << " windows";
  }
}

TYPED_TEST(Sums, MsmTakesManyPassesWhenLittleFitsInOne) {
  this->draw_points(kEmulated ? 70 : 30'000, 40);
  const std::vector<Fr> scalars = this->awkward_scalars(this->points.size());
  for (const size_t capacity : {scalars.size() / 3, scalars.size() - 1}) {
    EXPECT_EQ(this->msm(scalars, 28, capacity), this->closed_form(scalars)) << capacity;
  }
}

// One bucket a window takes every point, and the points are G, −G and infinity.
TYPED_TEST(Sums, MsmSurvivesEqualScalarsOnEqualAndOppositePoints) {
  this->draw_points(kEmulated ? 900 : 50'001, 1);
  for (const Fr& scalar : {Fr{}, Fr::one(), Fr(0xfff00fff)}) {
    const std::vector<Fr> scalars(this->points.size(), scalar);
    for (const Repeats repeats : {Repeats::unlikely, Repeats::likely}) {
      EXPECT_EQ(this->msms({scalars}, 30, 1U << 20, repeats)[0], this->closed_form(scalars)) << scalar.hex();
    }
  }
}

// There are more slices than teams, so that denominators share an inversion: among them zero's stand-ins, from equal,
// opposite and absent points. A window has several bins.
TYPED_TEST(Sums, MsmHoldsWhenEachTeamHasManySlices) {
  this->draw_points(kEmulated ? 2000 / TestFixture::D : 200'000, 5);
  std::vector<Fr> scalars = this->awkward_scalars(this->points.size());
  std::fill_n(scalars.begin(), scalars.size() / 5, Fr{});
  EXPECT_EQ(this->msm(scalars, kEmulated ? 20 : 15, this->points.size() * 2 / 3), this->closed_form(scalars));
}

// Each set has other repeats. The first table has almost nothing else, which misleads the choice of windows.
TYPED_TEST(Sums, MsmAddsUpThePointsOfEqualScalarsInEachSet) {
  const uint32_t capacity = kEmulated ? 100 : 40'000;
  this->draw_points(2 * capacity + 7, 9);
  std::vector<std::vector<Fr>> sets;
  std::vector<typename TestFixture::Point> expected;
  for (const size_t back : {1, 2, 50}) {
    std::vector<Fr>& scalars = sets.emplace_back(this->awkward_scalars(this->points.size()));
    for (size_t i = 3; i < scalars.size(); ++i) {
      if (i < capacity || this->random() % 3 == 0) scalars[i] = scalars[i - 1 - this->random() % std::min(back, i)];
    }
    expected.push_back(this->closed_form(scalars));
  }
  EXPECT_EQ(this->msms(sets, kEmulated ? 26 : 17, capacity, Repeats::likely), expected);
}

TYPED_TEST(Sums, BitSumsLeaveOutTheUsualBits) {
  this->draw_points(500, 9);
  BitVector usual(500);
  for (uint64_t& word : usual.words().first(7)) word = this->random();
  std::vector<BitVector> witnesses(3, usual);
  witnesses[1].words()[2] ^= 1 << 7, witnesses[2].words()[3] = ~usual.words()[3];
  std::vector<typename TestFixture::Point> expected;
  for (const BitVector& witness : witnesses) {
    std::vector<Fr> differences(usual.size());
    for (size_t i = 0; i < usual.size(); ++i) differences[i] = Fr(witness[i]) - Fr(usual[i]);
    expected.push_back(this->closed_form(differences));
  }
  EXPECT_EQ(this->bit_sums(witnesses, &usual), expected);
}

TYPED_TEST(Sums, BitSumsEqualTheCpusAtAwkwardLengths) {
  std::vector<uint32_t> lengths = awkward_lengths();
  lengths.push_back(4097 + 64);  // two passes, and three levels of carries
  for (const uint32_t length : lengths) {
    for (const size_t batch : {size_t{1}, size_t{3}, size_t{kEmulated ? 10 : groth16::kMaxBatch}}) {
      this->draw_points(length, 3);
      std::vector<BitVector> witnesses(batch, BitVector(length));
      std::vector<typename TestFixture::Point> expected;
      for (size_t w = 0; w < batch; ++w) {
        std::vector<const Affine<typename TestFixture::Group>*> chosen;
        for (size_t i = 0; i < length; ++i) {
          if (w == 1 || (w > 0 && this->random() % 2 == 0)) continue;  // The first is all ones, the second all zeros.
          witnesses[w].set(i);
          chosen.push_back(&this->points[i]);
        }
        expected.push_back(cpu::sum_vartime<typename TestFixture::Group>(chosen));
      }
      EXPECT_EQ(this->bit_sums(witnesses), expected) << length << " points, " << batch << " witnesses";
    }
  }
}

}  // namespace
}  // namespace filprove::cuda
