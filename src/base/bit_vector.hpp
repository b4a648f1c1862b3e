// Bit vectors: bit i is bit i % 64 of word i / 64, and the bits past the end are zero.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace filprove {

class BitVector {
 public:
  BitVector() = default;
  explicit BitVector(size_t size) : size_(size), words_((size + 63) / 64) {}

  size_t size() const { return size_; }
  bool operator[](size_t i) const { return (words_[i / 64] >> (i % 64) & 1) != 0; }
  void set(size_t i) { words_[i / 64] |= uint64_t{1} << (i % 64); }

  std::span<const uint64_t> words() const { return words_; }
  std::span<uint64_t> words() { return words_; }

  bool operator==(const BitVector&) const = default;

 private:
  size_t size_ = 0;
  std::vector<uint64_t> words_;
};

// A fixed subset of [0, size), which numbers its members in order.
class Mask {
 public:
  Mask() : Mask(BitVector()) {}
  explicit Mask(BitVector bits);

  size_t size() const { return bits_.size(); }
  size_t count() const { return ranks_.back(); }
  bool operator[](size_t i) const { return bits_[i]; }

  // How many members are below i, for i ≤ size().
  size_t rank(size_t i) const {
    const uint64_t below = (uint64_t{1} << (i % 64)) - 1;
    return ranks_[i / 64] + (below == 0 ? 0 : std::popcount(bits_.words()[i / 64] & below));
  }

  // The member of that rank; size() for the rank count().
  size_t select(size_t rank) const;

  Mask operator&(const Mask& other) const;

  std::span<const uint64_t> words() const { return bits_.words(); }
  std::span<const uint32_t> word_ranks() const { return ranks_; }  // rank(64·w) for each word w, then count()

 private:
  BitVector bits_;
  std::vector<uint32_t> ranks_;
};

}  // namespace filprove
