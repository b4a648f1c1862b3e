#include "gadgets/numbers.hpp"

namespace filprove::gadgets {

Num alloc_public(Builder& b, const Fr& value) {
  const Num x = b.alloc(value);
  const Num input = b.input(value);
  b.enforce([&] { return Row{input, Fr::one(), x}; });
  return x;
}

std::vector<Num> alloc_all(Builder& b, std::span<const Fr> values) {
  std::vector<Num> all;
  all.reserve(values.size());
  for (const Fr& value : values) all.push_back(b.alloc(value));
  return all;
}

bool equal(Builder& b, const Num& x, const Num& y) {
  b.enforce([&] { return Row{x, Fr::one(), y}; });
  return x.value == y.value;
}

Num add(Builder& b, std::span<const Num> terms) {
  Fr total{};
  for (const Num& term : terms) total += term.value;
  const Num result = b.alloc(total);
  b.enforce([&] {
    Sum sum;
    for (const Num& term : terms) sum += term;
    return Row{sum, Fr::one(), result};
  });
  return result;
}

Num multiply(Builder& b, const Num& x, const Num& y) {
  const Num product = b.alloc(x.value * y.value);
  b.enforce([&] { return Row{x, y, product}; });
  return product;
}

Num multiply(Builder& b, const Num& x, Bit y) {
  const Num product = b.alloc(y.value ? x.value : Fr{});
  b.enforce([&] { return Row{x, y, product}; });
  return product;
}

Num pick(Builder& b, Bit condition, const Num& x, const Num& y) {
  const Num picked = b.alloc(condition.value ? x.value : y.value);
  b.enforce([&] { return Row{y - x, condition, y - picked}; });
  return picked;
}

Num select(Builder& b, std::span<const Bit> index, std::vector<Num> choices) {
  for (size_t bit = index.size(); bit-- > 0;) {
    const size_t half = size_t{1} << bit;
    for (size_t i = 0; i < half; ++i) choices[i] = pick(b, index[bit], choices[half + i], choices[i]);
  }
  return choices[0];
}

}  // namespace filprove::gadgets
