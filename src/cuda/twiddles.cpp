#include "cuda/twiddles.hpp"

#include "math/fr.hpp"

namespace filprove::cuda {
namespace {

// The twiddles whose numbers have only the bits [first_bit, first_bit + bits).
const Scalar* place_level(Bus& bus, Arena& arena, unsigned first_bit, unsigned bits, bool inverse) {
  std::vector<Fr> table{Fr::one()};
  for (unsigned bit = first_bit; bit < first_bit + bits; ++bit) {
    const Fr root = inverse ? Fr::root_of_unity(bit + 2).inverse() : Fr::root_of_unity(bit + 2);
    for (size_t k = 0, count = table.size(); k < count; ++k) table.push_back(table[k] * root);
  }
  return reinterpret_cast<const Scalar*>(bus.place(arena, table));
}

Twiddles place(Bus& bus, Arena& arena, bool inverse) {
  return {place_level(bus, arena, 0, Twiddles::kLowBits, inverse),
          place_level(bus, arena, Twiddles::kLowBits, Twiddles::kHighBits, inverse)};
}

}  // namespace

TwiddleTables::TwiddleTables(Bus& bus) : memory_(2 * sizeof(Scalar) * (Twiddles::kLow + Twiddles::kHigh)) {
  Arena arena(memory_.bytes());
  forward_ = place(bus, arena, false);
  inverse_ = place(bus, arena, true);
}

}  // namespace filprove::cuda
