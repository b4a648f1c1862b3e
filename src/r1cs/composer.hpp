// A circuit is written once, as a function that gives its sections to a Composer. record() runs that function on blank
// values to get the matrices, and assign() runs it on real ones to get a witness.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/thread_pool.hpp"
#include "r1cs/builder.hpp"
#include "r1cs/circuit.hpp"
#include "r1cs/witness.hpp"

namespace filprove::r1cs {

struct Copies {
  size_t count = 1;

  // The copies from this one on have the same values as the one before, and are not computed again.
  size_t distinct = count;

  // The earlier variables that copy i uses where other copies use others. Empty if all use the same ones.
  std::function<std::vector<Variable>(size_t i)> own_imports;
};

class Composer {
 public:
  virtual ~Composer() = default;

  // A section of one copy.
  void once(const std::function<void(Builder&)>& body);

  // A section of many copies, whose rows must not depend on `copy`. Recording calls `body` for copy 0 alone; assigning
  // calls it for all distinct copies, in parallel.
  void repeat(const Copies& copies, const std::function<void(Builder&, size_t copy)>& body);

  // The same, where each copy yields one of its aux variables.
  std::vector<Num> map(const Copies& copies, const std::function<Num(Builder&, size_t copy)>& body);

 private:
  // Returns the number of aux variables in a copy.
  virtual uint32_t section(const Copies& copies, bool repeated, const std::function<void(Builder&, size_t)>& body) = 0;
};

using Synthesis = std::function<void(Composer&)>;

Circuit record(const Synthesis& synthesis);

// The first requirement that one copy's values broke.
struct Violation {
  std::optional<size_t> copy;  // empty for Composer::once
  std::string what;
};

// Resets and fills `witness`. `circuit` was recorded from the same synthesis. The violations come in the order of rows.
// `report` hears of the last section's aux variables as its copies end, until one has a violation.
[[nodiscard]] std::vector<Violation> assign(const Circuit& circuit, Witness& witness, ThreadPool& pool,
                                            const Synthesis& synthesis, const FinalRange& report = {});

}  // namespace filprove::r1cs
