// The NTT, the MSM and the bit sums, against the CPU's and against closed forms.
#include "cpu/msm.hpp"
#include "cpu/ntt.hpp"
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
    transforms.evaluate(*stream, data.as<Scalar>(), log2, points);
    EXPECT_TRUE(download<Fr>(data) == bit_reversed(values));

    transforms.interpolate(*stream, data.as<Scalar>(), log2, points);
    cpu::scale(coefficients, Fr(coefficients.size()), Fr::one(), pool);
    EXPECT_TRUE(download<Fr>(data) == coefficients);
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

// The CPU would take minutes for these.
TEST_F(Ntt, OnTheTensorCoresEqualsThePlainOneUpToTheLargestSize) {
  if (kEmulated) GTEST_SKIP() << "no GPU";
  const Transforms plain(*bus, false), tensor(*bus, true);
  for (uint32_t log2 = 23; log2 <= kMostTensorLog2; ++log2) {
    constexpr size_t kCompared = 4096;  // Each depends on all values, through both transforms.
    const DeviceMemory data(sizeof(Scalar) << log2);
    const auto sample = [&](const Transforms& forward, const Transforms& back) {
      fill_arbitrary(*stream, data.as<Words<4>>(), size_t{2} << log2);
      forward.evaluate(*stream, data.as<Scalar>(), log2, Points::coset);
      back.interpolate(*stream, data.as<Scalar>(), log2, Points::domain);
      forward.evaluate(*stream, data.as<Scalar>(), log2, Points::domain);
      back.interpolate(*stream, data.as<Scalar>(), log2, Points::coset);
      std::vector<Fr> values(kCompared);
      stream->copy(values.data(), data.as<Scalar>(), kCompared * sizeof(Fr));
      stream->finish();
      return values;
    };
    const std::vector<Fr> expected = sample(plain, plain);
    EXPECT_TRUE(sample(tensor, plain) == expected) << "2^" << log2;
    EXPECT_TRUE(sample(plain, tensor) == expected) << "2^" << log2;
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
    if (!IsSkipped() && M::kAffine) adder = std::make_unique<AffineAdder>(1, Rank::steps, true);
  }

  void TearDown() override { EXPECT_TRUE(!adder || adder->entries_added() != 0); }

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
  auto run(uint32_t capacity, size_t buckets, const Work& work) {
    const DeviceMemory memory(32 * capacity + buckets * sizeof(StoredXyzz<D>) + 128 * kKiB);
    constexpr size_t kResultBytes = Windows::kBits * sizeof(StoredJacobian<D>);
    const PinnedMemory pinned(kResultBytes);
    Arena arena(memory.bytes()), results({pinned.as<std::byte>(), kResultBytes});
    Accumulator accumulator(*stream, arena, capacity, adder.get());
    const DeviceMemory device_points = upload(points);
    const auto result = work(accumulator, arena, device_points.as<StoredAffine<D>>()).finish(results);
    stream->finish();
    return result();
  }

  Point msm(const std::vector<Fr>& scalars, Windows windows, uint32_t capacity = 1U << 20) {
    const DeviceMemory device_scalars = upload(scalars);
    return run(capacity, windows.buckets(), [&](Accumulator& accumulator, Arena& arena, const StoredAffine<D>* bases) {
      Msm<D> sum(accumulator, arena, windows);
      sum.add({device_scalars.as<Scalar>(), nullptr, 0, uint32_t(scalars.size())}, bases);
      return sum;
    });
  }

  std::vector<Point> bit_sums(const std::vector<BitVector>& witnesses) {
    const auto words = [](const auto& range) { return std::vector(range.begin(), range.end()); };
    BitVector ones(points.size());
    for (size_t i = 0; i < points.size(); ++i) ones.set(i);
    const Mask all(ones);
    const DeviceMemory mask_words = upload(words(all.words())), mask_ranks = upload(words(all.word_ranks()));
    const Stretch stretch{0, uint32_t(points.size()), {mask_words.as<uint64_t>(), mask_ranks.as<uint32_t>()}, 0};

    std::vector<DeviceMemory> bits;
    BatchBits batch{};
    for (const BitVector& witness : witnesses) {
      bits.push_back(upload(words(witness.words())));
      batch.bits[batch.count++] = bits.back().as<uint64_t>();
    }
    return run(1U << 16, 1U << batch.count, [&](Accumulator& accumulator, Arena& arena, const StoredAffine<D>* bases) {
      BitSums<D> sums(accumulator, arena, batch);
      sums.add(stretch, stretch.end, bases);
      return sums;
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
    const auto sum = this->msm(scalars, Windows::best(length, ~uint64_t{0}));
    EXPECT_EQ(sum, cpu::msm_vartime<typename TestFixture::Group>(this->points, scalars, this->pool)) << length;
    EXPECT_EQ(sum, this->closed_form(scalars)) << length;
  }
}

TYPED_TEST(Sums, MsmHoldsAtEveryWindowSize) {
  this->draw_points(kEmulated ? 7 : 1000, 40);
  const std::vector<Fr> scalars = this->awkward_scalars(this->points.size());
  for (Windows windows{kEmulated ? 20 : 12}; windows.count <= Windows::kMost; windows.count += 1 + windows.count / 16) {
    EXPECT_EQ(this->msm(scalars, windows), this->closed_form(scalars)) << windows.count << " windows";
  }
}

TYPED_TEST(Sums, MsmTakesManyPassesWhenLittleFitsInOne) {
  this->draw_points(kEmulated ? 70 : 3000, 40);
  const std::vector<Fr> scalars = this->awkward_scalars(this->points.size());
  for (const size_t capacity : {scalars.size() / 3, scalars.size(), 7 * scalars.size() + 1}) {
    EXPECT_EQ(this->msm(scalars, {50}, capacity), this->closed_form(scalars)) << capacity;
  }
}

// One bucket a window takes every point, and the points are G, −G and infinity.
TYPED_TEST(Sums, MsmSurvivesEqualScalarsOnEqualAndOppositePoints) {
  this->draw_points(kEmulated ? 600 : 50'001, 1);
  for (const Fr& scalar : {Fr{}, Fr::one(), Fr(0xfff00fff)}) {
    const std::vector<Fr> scalars(this->points.size(), scalar);
    EXPECT_EQ(this->msm(scalars, {40}), this->closed_form(scalars)) << scalar.hex();
  }
}

// There are more slices than teams, so that denominators share an inversion: among them zero's stand-ins, from equal,
// opposite and absent points. The zero scalars fill whole groups of slices.
TYPED_TEST(Sums, MsmHoldsWhenEachTeamHasManySlices) {
  this->draw_points(kEmulated ? 1500 / TestFixture::D : 60'000, 5);
  std::vector<Fr> scalars = this->awkward_scalars(this->points.size());
  std::fill_n(scalars.begin(), scalars.size() / 5, Fr{});
  EXPECT_EQ(this->msm(scalars, {51}), this->closed_form(scalars));
}

TYPED_TEST(Sums, BitSumsEqualTheCpusAtAwkwardLengths) {
  std::vector<uint32_t> lengths = awkward_lengths();
  lengths.push_back(4097 + 64);  // three levels of carries
  for (const uint32_t length : lengths) {
    for (const size_t batch : {size_t{1}, size_t{3}, size_t{kEmulated ? 10 : BatchBits::kCapacity}}) {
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
