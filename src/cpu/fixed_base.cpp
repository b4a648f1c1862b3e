#include "cpu/fixed_base.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace filprove::cpu {
namespace {

constexpr size_t kBatch = 512;  // additions that share an inversion

// blst's names for the field of a group's coordinates.
#define FILPROVE_BLST_FIELD(Group, fp)                  \
  template <>                                           \
  struct Field<Group> {                                 \
    using Element = blst_##fp;                          \
    static constexpr auto subtract = blst_##fp##_sub;   \
    static constexpr auto multiply = blst_##fp##_mul;   \
    static constexpr auto square = blst_##fp##_sqr;     \
    static constexpr auto invert = blst_##fp##_inverse; \
    static constexpr auto negate_if = blst_##fp##_cneg; \
  }

template <class Group>
struct Field;
FILPROVE_BLST_FIELD(Group1, fp);
FILPROVE_BLST_FIELD(Group2, fp2);
#undef FILPROVE_BLST_FIELD

// Adds to each point of a batch its own addend, in affine coordinates:
//
//   λ = (y2 − y1) / (x2 − x1)      x3 = λ² − x1 − x2      y3 = λ·(x1 − x3) − y1
//
// One inversion serves the batch, so an addition costs five multiplications and a square. Where the formula fails (an
// operand is infinity, P + P, P − P), the pair is added apart.
template <class Group>
class BatchAdder {
 public:
  void add(std::span<Affine<Group>> sums, std::span<const Affine<Group>> addends) {
    pairs_.clear();
    for (size_t i = 0; i < sums.size(); ++i) enlist(sums[i], addends[i]);
    if (pairs_.empty()) return;

    Element inverse;  // of the product up to the pair at hand
    F::invert(&inverse, &pairs_.back().product);
    for (size_t i = pairs_.size() - 1; i > 0; --i) {
      Element run_inverse;
      F::multiply(&run_inverse, &inverse, &pairs_[i - 1].product);
      F::multiply(&inverse, &inverse, &pairs_[i].run);
      finish(pairs_[i], run_inverse);
    }
    finish(pairs_.front(), inverse);
  }

 private:
  using F = Field<Group>;
  using Element = typename F::Element;

  struct Pair {
    typename Group::RawAffine* sum;
    const typename Group::RawAffine* addend;
    Element run;      // x2 − x1
    Element product;  // of the runs so far
  };

  void enlist(Affine<Group>& sum, const Affine<Group>& addend) {
    if (addend.is_infinity()) return;
    if (sum.is_infinity()) {
      sum = addend;
    } else if (std::memcmp(&sum.raw.x, &addend.raw.x, sizeof(Element)) == 0) {
      sum = (Jacobian<Group>(sum) += addend).affine();
    } else {
      Pair pair{&sum.raw, &addend.raw};
      F::subtract(&pair.run, &addend.raw.x, &sum.raw.x);
      pair.product = pair.run;
      if (!pairs_.empty()) F::multiply(&pair.product, &pair.run, &pairs_.back().product);
      pairs_.push_back(pair);
    }
  }

  static void finish(const Pair& pair, const Element& run_inverse) {
    auto& [x1, y1] = *pair.sum;
    const auto& [x2, y2] = *pair.addend;
    Element slope, x3, t;
    F::subtract(&slope, &y2, &y1);
    F::multiply(&slope, &slope, &run_inverse);
    F::square(&x3, &slope);
    F::subtract(&x3, &x3, &x1);
    F::subtract(&x3, &x3, &x2);
    F::subtract(&t, &x1, &x3);
    F::multiply(&t, &t, &slope);
    F::subtract(&y1, &t, &y1);
    x1 = x3;
  }

  std::vector<Pair> pairs_;
};

// Hands out a scalar's digits in (−2^(w − 1), 2^(w − 1)], lowest first.
class SignedDigits {
 public:
  explicit SignedDigits(const Fr& scalar) : rest_(scalar.limbs()) {}

  int next(unsigned window) {
    const int digit = int(rest_[0] & ((1U << window) - 1)) + carry_;
    for (size_t i = 0; i < 3; ++i) rest_[i] = rest_[i] >> window | rest_[i + 1] << (64 - window);
    rest_[3] >>= window;
    carry_ = digit > 1 << (window - 1) ? 1 : 0;
    return digit - (carry_ << window);
  }

 private:
  Fr::Limbs rest_;
  int carry_ = 0;
};

// 0, P, 2P, ... count·P, for a power of two. Each round adds the last one known to all before it.
template <class Group>
std::vector<Affine<Group>> multiples_of(const Affine<Group>& point, size_t count) {
  std::vector<Affine<Group>> multiples(count + 1);
  multiples[1] = point;
  BatchAdder<Group> adder;
  for (size_t known = 1; known < count; known *= 2) {
    const std::span<Affine<Group>> next(&multiples[known + 1], known);
    std::ranges::fill(next, multiples[known]);
    adder.add(next, {&multiples[1], known});
  }
  return multiples;
}

}  // namespace

template <class Group>
GeneratorTable<Group>::GeneratorTable(unsigned window, ThreadPool& pool)
    : window_(window), multiples_(Fr::kBits / window + 1) {
  pool.for_each(multiples_.size(), [&](size_t k) {
    const Jacobian<Group> base = Jacobian<Group>::generator() * Fr(2).pow_vartime(window * k);
    multiples_[k] = multiples_of(base.affine(), size_t{1} << (window - 1));
  });
}

template <class Group>
std::vector<Affine<Group>> GeneratorTable<Group>::multiply_batch(std::span<const Fr> scalars) const {
  const size_t n = scalars.size();
  std::vector<SignedDigits> streams(scalars.begin(), scalars.end());
  std::vector<int> digits(n);
  std::vector<Affine<Group>> sums(n), addends(n);
  BatchAdder<Group> adder;
  for (const std::vector<Affine<Group>>& multiples : multiples_) {
    // Apart from the other work, the table's cache misses overlap.
    for (size_t i = 0; i < n; ++i) digits[i] = streams[i].next(window_);
    for (size_t i = 0; i < n; ++i) addends[i] = multiples[std::abs(digits[i])];
    for (size_t i = 0; i < n; ++i) Field<Group>::negate_if(&addends[i].raw.y, &addends[i].raw.y, digits[i] < 0);
    adder.add(sums, addends);
  }
  return sums;
}

template <class Group>
void GeneratorTable<Group>::multiply_vartime(std::span<const Fr> scalars, std::span<uint8_t> encoded,
                                             ThreadPool& pool) const {
  constexpr size_t kBytes = Affine<Group>::kEncodedBytes;
  pool.for_ranges(scalars.size(), kBatch, [&](size_t begin, size_t end) {
    const std::vector<Affine<Group>> points = multiply_batch(scalars.subspan(begin, end - begin));
    for (size_t i = begin; i < end; ++i) points[i - begin].encode(encoded.subspan(i * kBytes).template first<kBytes>());
  });
}

template class GeneratorTable<Group1>;
template class GeneratorTable<Group2>;

}  // namespace filprove::cpu
