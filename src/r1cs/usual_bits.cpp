#include "r1cs/usual_bits.hpp"

#include <memory>

namespace filprove::r1cs {

void note_usual_bits(Builder& b, Position start, const std::function<void(Builder&, bool second)>& example) {
  if (!b.recording()) return;
  const uint32_t first_aux = b.position().inputs, aux = b.position().aux - start.aux;

  // Any variable may be wide.
  BitVector all(first_aux + aux);
  for (size_t i = 0; i < all.size(); ++i) all.set(i);
  const auto wide = std::make_shared<const Mask>(std::move(all));
  const auto bits_of = [&](bool second) {
    Witness witness(wide);
    Builder builder(start, witness, first_aux);
    example(builder, second);
    builder.flush();
    return std::move(witness.bits());
  };

  const BitVector first = bits_of(false), second = bits_of(true);
  for (uint32_t i = 0; i < aux; ++i) {
    const bool value = first[first_aux + i];
    if (value == second[first_aux + i]) b.recorder().mark_usual(Variable::aux(start.aux + i), value);
  }
}

}  // namespace filprove::r1cs
