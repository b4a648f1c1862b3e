#pragma once

#include <cstddef>
#include <vector>

#include "base/error.hpp"
#include "r1cs/composer.hpp"

namespace filprove::filecoin {

// For the kinds whose copies are challenges: fails with Fault::input if there is a violation, and names the first.
inline void fail_on_first(const std::vector<r1cs::Violation>& violations, size_t partition) {
  if (violations.empty()) return;
  const auto& [challenge, what] = violations.front();
  fail(Fault::input, "the vanilla proof is damaged at partition {}{}: {}", partition,
       challenge ? fmt::format(", challenge {}", *challenge) : "", what);
}

}  // namespace filprove::filecoin
