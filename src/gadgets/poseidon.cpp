#include "gadgets/poseidon.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "gadgets/dot_product.hpp"
#include "gadgets/poseidon_constants.hpp"

namespace filprove::gadgets {
namespace {

constexpr size_t kMaxWidth = 12;
constexpr size_t kMaxPartialRounds = 57;
constexpr size_t kFullRounds = PoseidonConstants::kFullRounds;

template <size_t width, size_t partial_rounds>
const PoseidonConstants& derived_once() {
  static const PoseidonConstants constants(width, partial_rounds);
  return constants;
}

const PoseidonConstants& constants_for(size_t arity) {
  if (arity == 2) return derived_once<3, 55>();
  if (arity == 8) return derived_once<9, 57>();
  if (arity == 11) return derived_once<12, 57>();
  fail(Fault::internal, "Filecoin has no Poseidon hash of {} elements", arity);
}

// An S-box allocates x, x², x⁴ and x⁵ + key. In the first round x is a variable already, and the tag is a constant.
constexpr size_t variable_count(size_t width, size_t partial_rounds) {
  return 3 * (width - 1) + 4 * ((kFullRounds - 1) * width + partial_rounds) + 1;
}

// The state as linear combinations. Only S-boxes make rows, so the matrices cost none.
class Rows {
 public:
  using Element = Sum;

  explicit Rows(Builder& b) : b_(b) {}

  Num allocate(const Sum& x) { return product(x, Fr::one(), {}); }
  Sum fifth_power(const Sum& x, const Fr& key) {
    const Num square = product(x, x, {});
    return product(x, product(square, square, {}), key);
  }

  static Sum dot(const Sum* x, std::span<const Fr> row) {
    Sum total;
    for (size_t i = 0; i < row.size(); ++i) total += x[i] * row[i];
    return total;
  }

 private:
  Num product(const Sum& x, const Sum& y, const Fr& key) {
    const Num result = b_.alloc({});
    b_.enforce([&] { return Row{x, y, result - key}; });
    return result;
  }

  Builder& b_;
};

// The state as field elements. The value of each variable goes to `trace`.
class Values {
 public:
  using Element = Fr;

  explicit Values(Fr* trace) : trace_(trace) {}

  Fr allocate(const Fr& x) { return *trace_++ = x; }
  Fr fifth_power(const Fr& x, const Fr& key) { return allocate(x * allocate(allocate(x.square()).square()) + key); }
  static Fr dot(const Fr* x, std::span<const Fr> row) { return dot_product(x, row); }

 private:
  Fr* trace_;
};

Fr tag(Domain domain, size_t arity) {
  return domain == Domain::merkle ? power_of_two(arity) - Fr::one() : power_of_two(40);
}

// The permutation of (tag, preimage), of which element 1 is the hash.
template <class Arithmetic, class Preimage>
auto permute(Arithmetic on, Domain domain, size_t arity, const Preimage& preimage) {
  const PoseidonConstants& constants = constants_for(arity);
  const size_t width = arity + 1;
  std::array<typename Arithmetic::Element, kMaxWidth> state, powers;

  const Fr first = tag(domain, arity) + constants.initial_keys[0];
  powers[0] = first.square().square() * first + constants.full_keys[0][0];
  for (size_t i = 1; i < width; ++i) {
    powers[i] = on.fifth_power(preimage(i - 1) + constants.initial_keys[i], constants.full_keys[0][i]);
  }

  for (size_t round = 1; round < kFullRounds; ++round) {
    const bool is_middle = round == kFullRounds / 2;
    const PoseidonConstants::Matrix& matrix = is_middle ? constants.before_partial : constants.mds;
    for (size_t i = 0; i < width; ++i) state[i] = on.dot(powers.data(), matrix[i]);

    for (size_t k = 0; is_middle && k < constants.partial_rounds.size(); ++k) {
      const PoseidonConstants::PartialRound& partial = constants.partial_rounds[k];
      const auto power = state[0] = on.fifth_power(on.allocate(state[0]), partial.key);
      state[0] = on.dot(state.data(), partial.first_row);
      for (size_t i = 1; i < width; ++i) state[i] += power * partial.below_corner[i - 1];
    }

    for (size_t i = 0; i < width; ++i) powers[i] = on.fifth_power(on.allocate(state[i]), constants.full_keys[round][i]);
  }
  return on.allocate(on.dot(powers.data(), constants.mds[1]));
}

}  // namespace

Num poseidon(Builder& b, std::span<const Num> preimage, Domain domain) {
  const size_t arity = preimage.size();
  if (b.recording()) return permute(Rows(b), domain, arity, [&](size_t i) { return Sum(preimage[i]); });

  const size_t count = variable_count(arity + 1, constants_for(arity).partial_rounds.size());
  const Values values(b.alloc_uninitialised(count).data());
  const Fr hash = permute(values, domain, arity, [&](size_t i) { return preimage[i].value; });
  return {Variable::aux(b.position().aux - 1), hash};
}

Fr poseidon(std::span<const Fr> preimage, Domain domain) {
  std::array<Fr, variable_count(kMaxWidth, kMaxPartialRounds)> trace;
  return permute(Values(trace.data()), domain, preimage.size(), [&](size_t i) { return preimage[i]; });
}

}  // namespace filprove::gadgets
