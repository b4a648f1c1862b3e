#include "cuda/transforms.hpp"

#include "cuda/host_types.hpp"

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

Transforms::Transforms(Bus& bus, bool on_tensor_cores)
    : memory_(2 * sizeof(Scalar) * (Twiddles::kLow + Twiddles::kHigh) +
              (on_tensor_cores ? TwiddleMatrix::kCount * sizeof(TwiddleMatrix) : 0)) {
  Arena arena(memory_.bytes());
  forward_ = place(bus, arena, false);
  inverse_ = place(bus, arena, true);
  if (!on_tensor_cores) return;
  matrices_ = arena.take<TwiddleMatrix>(TwiddleMatrix::kCount);
  Stream stream(Rank::transfers);
  make_twiddle_matrices(stream, forward_, to_device(-Fr(255).inverse()), matrices_);
  stream.finish();
}

void Transforms::run(cudaStream_t stream, const Route& route, bool only_plain) const {
  if (!only_plain && has_tensor_tables() && suits_tensor_cores(route.log2))
    return transform(stream, route, forward_, matrices_);
  transform(stream, route, forward_, inverse_);
}

}  // namespace filprove::cuda
