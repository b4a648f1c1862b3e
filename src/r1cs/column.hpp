// The entries of a block's matrices. Kernels read them as they are, so this header stands alone.
#pragma once

#include <cstdint>

namespace filprove::r1cs {

// A variable as a block sees it: its own aux variable or input, or one that it imports from outside.
class Column {
 public:
  enum Kind : uint32_t { kAux, kInput, kImport };

  Column() = default;
  constexpr Column(Kind kind, uint32_t index) : code_(kind << kIndexBits | index) {}

  static constexpr Column one() { return {kImport, 0}; }

  constexpr Kind kind() const { return Kind(code_ >> kIndexBits); }
  constexpr uint32_t index() const { return code_ & ((1U << kIndexBits) - 1); }
  constexpr uint32_t code() const { return code_; }  // unique, for sorting and hashing
  constexpr bool operator==(const Column&) const = default;

 private:
  static constexpr unsigned kIndexBits = 30;
  uint32_t code_;
};

struct alignas(8) Term {
  Column column;
  uint32_t coefficient;  // an index into the block's table
};

// What a small row's values lie between. See small_rows.hpp.
inline constexpr int kLeastSmallValue = -4, kMostSmallValue = 3;

}  // namespace filprove::r1cs
