// What gadgets compute with: variables that carry their values, and linear combinations of them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "math/fr.hpp"

namespace filprove::r1cs {

// A variable of a circuit under construction. Inputs and aux variables are numbered apart, as neither count is known.
class Variable {
 public:
  Variable() = default;
  static constexpr Variable input(uint32_t index) { return Variable(index | kInput); }
  static constexpr Variable aux(uint32_t index) { return Variable(index); }
  static constexpr Variable one() { return input(0); }

  constexpr bool is_input() const { return (code_ & kInput) != 0; }
  constexpr uint32_t index() const { return code_ & ~kInput; }
  constexpr Variable after(uint32_t steps) const { return Variable(code_ + steps); }
  constexpr auto operator<=>(const Variable&) const = default;

 private:
  static constexpr uint32_t kInput = 1U << 31;
  constexpr explicit Variable(uint32_t code) : code_(code) {}

  uint32_t code_;
};

// Values mean nothing while rows are being recorded.
struct Num {
  Variable variable;
  Fr value;
};

// A variable x that is 0 or 1, or its negation 1 − x. The constants are the variable one and its negation.
struct Bit {
  Variable variable;
  bool value;  // after the negation
  bool negated = false;

  static constexpr Bit constant(bool value) { return {Variable::one(), value, !value}; }
  constexpr bool is_constant() const { return variable == Variable::one(); }
  constexpr Bit operator!() const { return {variable, !value, !negated}; }
};

// A linear combination. A variable may occur many times; they are merged when the sum enters a row.
class Sum {
 public:
  struct Entry {
    Variable variable;
    Fr coefficient;
  };

  // Implicit, so that a row reads like its formula.
  Sum() = default;
  Sum(Variable variable) { add(variable, Fr::one()); }
  Sum(const Num& num) : Sum(num.variable) {}
  Sum(Bit bit) { add(bit, Fr::one()); }
  Sum(const Fr& constant) { add(Variable::one(), constant); }

  void add(Variable variable, const Fr& coefficient) {
    if (entries_.empty()) entries_.reserve(4);
    entries_.push_back({variable, coefficient});
  }

  void add(Bit bit, const Fr& coefficient) {
    if (bit.negated && bit.is_constant()) return;
    if (bit.negated) add(Variable::one(), coefficient);
    add(bit.variable, bit.negated ? -coefficient : coefficient);
  }

  std::span<const Entry> entries() const { return entries_; }

  Sum& operator+=(const Sum& other);
  friend Sum operator*(Sum a, const Fr& factor);

 private:
  std::vector<Entry> entries_;
};

Sum operator+(Sum a, const Sum& b);
Sum operator-(Sum a, const Sum& b);
Sum operator*(Sum a, const Fr& factor);

// a · b = c
struct Row {
  Sum a, b, c;
};

}  // namespace filprove::r1cs
