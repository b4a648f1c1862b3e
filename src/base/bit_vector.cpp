#include "base/bit_vector.hpp"

#include <algorithm>

namespace filprove {

Mask::Mask(BitVector bits) : bits_(std::move(bits)) {
  ranks_.reserve(words().size() + 1);
  ranks_.push_back(0);
  for (const uint64_t word : words()) ranks_.push_back(ranks_.back() + std::popcount(word));
}

size_t Mask::select(size_t rank) const {
  if (rank >= count()) return size();
  const size_t index = std::ranges::upper_bound(ranks_, rank) - ranks_.begin() - 1;
  uint64_t word = words()[index];
  for (size_t skipped = ranks_[index]; skipped < rank; ++skipped) word &= word - 1;
  return 64 * index + std::countr_zero(word);
}

Mask Mask::operator&(const Mask& other) const {
  BitVector both(size());
  for (size_t i = 0; i < words().size(); ++i) both.words()[i] = words()[i] & other.words()[i];
  return Mask(std::move(both));
}

}  // namespace filprove
