// Collects the rows of one block.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "r1cs/circuit.hpp"
#include "r1cs/sum.hpp"

namespace filprove::r1cs {

// How many inputs, with the constant one, and how many aux variables come before some point of a circuit.
struct Position {
  uint32_t inputs = 1;
  uint32_t aux = 0;

  bool operator==(const Position&) const = default;
};

class Recorder {
 public:
  // Variables from before `start` become the block's imports, in the order in which rows first use them.
  explicit Recorder(Position start);

  void mark_wide(Variable variable) { wide_.push_back(variable.index() - start_.aux); }

  // It is ignored for a wide variable.
  void mark_usual(Variable variable, bool value) { usual_.emplace_back(variable.index() - start_.aux, value); }

  // Merges repeated variables, and drops those that cancel: a key has no point for a variable that no row uses.
  void add(const Row& row);

  const std::vector<Variable>& imports() const { return imports_; }
  std::shared_ptr<const Block> finish(Position end);

 private:
  struct Merged {
    Column column;
    Fr coefficient;
  };
  struct LowLimb {
    size_t operator()(const Fr& value) const noexcept { return value.raw().l[0]; }
  };

  Column column(Variable variable);
  uint32_t coefficient(const Fr& value);
  void append(Matrix& matrix, const Sum& sum);

  Position start_;
  Block block_;
  std::vector<uint32_t> wide_;
  std::vector<std::pair<uint32_t, bool>> usual_;
  std::vector<Variable> imports_{Variable::one()};
  std::map<Variable, uint32_t> import_indices_;
  std::unordered_map<Fr, uint32_t, LowLimb> coefficient_indices_;

  // A sparse set: a column is in the sum at hand if merged_[slots_[kind][index]] names it. So nothing is cleared.
  std::vector<Merged> merged_;
  std::array<std::vector<uint32_t>, 3> slots_;
};

}  // namespace filprove::r1cs
