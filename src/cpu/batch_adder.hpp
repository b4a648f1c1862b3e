// Many additions in affine coordinates, which share one inversion:
//
//   λ = (y2 − y1) / (x2 − x1)      x3 = λ² − x1 − x2      y3 = λ·(x1 − x3) − y1
//
// Each costs five multiplications and a square. Where the formula fails (an operand is infinity, P + P, P − P), the
// pair is added apart.
#pragma once

#include <cstring>
#include <vector>

#include "math/curve.hpp"

namespace filprove::cpu {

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

template <class Group>
Affine<Group> negated_if(bool condition, Affine<Group> point) {
  Field<Group>::negate_if(&point.raw.y, &point.raw.y, condition);
  return point;
}

template <class Group>
class BatchAdder {
 public:
  static constexpr size_t kBatch = 512;  // enough to make the inversion's share small

  BatchAdder() { pairs_.reserve(kBatch); }

  // sum + addend is in `sum` after the next flush. Until then `sum` may be in no other addition.
  void add(Affine<Group>& sum, const Affine<Group>& addend) {
    if (addend.is_infinity()) return;
    if (sum.is_infinity()) {
      sum = addend;
    } else if (std::memcmp(&sum.raw.x, &addend.raw.x, sizeof(Element)) == 0) {
      sum = (Jacobian<Group>(sum) += addend).affine();
    } else {
      Pair pair{&sum.raw, addend.raw};
      F::subtract(&pair.run, &addend.raw.x, &sum.raw.x);
      pair.product = pair.run;
      if (!pairs_.empty()) F::multiply(&pair.product, &pair.run, &pairs_.back().product);
      pairs_.push_back(pair);
    }
  }

  void flush() {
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
    pairs_.clear();
  }

 private:
  using F = Field<Group>;
  using Element = typename F::Element;

  struct Pair {
    typename Group::RawAffine* sum;
    typename Group::RawAffine addend;
    Element run;      // x2 − x1
    Element product;  // of the runs so far
  };

  static void finish(const Pair& pair, const Element& run_inverse) {
    auto& [x1, y1] = *pair.sum;
    const auto& [x2, y2] = pair.addend;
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

}  // namespace filprove::cpu
