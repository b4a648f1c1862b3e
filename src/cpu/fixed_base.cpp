#include "cpu/fixed_base.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/batch_adder.hpp"

namespace filprove::cpu {
namespace {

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
    for (size_t i = 0; i < known; ++i) adder.add(next[i], multiples[i + 1]);
    adder.flush();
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
    for (size_t i = 0; i < n; ++i) adder.add(sums[i], negated_if(digits[i] < 0, addends[i]));
    adder.flush();
  }
  return sums;
}

template <class Group>
void GeneratorTable<Group>::multiply_vartime(std::span<const Fr> scalars, std::span<uint8_t> encoded,
                                             ThreadPool& pool) const {
  constexpr size_t kBytes = Affine<Group>::kEncodedBytes;
  pool.for_ranges(scalars.size(), BatchAdder<Group>::kBatch, [&](size_t begin, size_t end) {
    const std::vector<Affine<Group>> points = multiply_batch(scalars.subspan(begin, end - begin));
    for (size_t i = begin; i < end; ++i) points[i - begin].encode(encoded.subspan(i * kBytes).template first<kBytes>());
  });
}

template class GeneratorTable<Group1>;
template class GeneratorTable<Group2>;

}  // namespace filprove::cpu
