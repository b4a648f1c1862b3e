#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "filecoin/task.hpp"
#include "r1cs/inspect.hpp"
#include "support/cases.hpp"
#include "support/expect.hpp"

namespace filprove::filecoin {

inline void PrintTo(CircuitId id, std::ostream* out) { *out << id.name(); }

inline ThreadPool& pool() {
  static ThreadPool threads(4);
  return threads;
}

// Computes every witness, in one buffer. Returns their fingerprints.
inline std::vector<std::string> solve(const Task& task, ThreadPool& threads = pool()) {
  const r1cs::Circuit& rows = *circuit(task.circuit_id());
  r1cs::Witness witness(rows.wide());
  std::vector<std::string> fingerprints;
  for (size_t k = 0; k < task.partitions(); ++k) {
    task.witness(k, witness, threads);
    fingerprints.push_back(r1cs::fingerprint(rows, witness, threads).hex());
  }
  return fingerprints;
}

inline std::vector<std::string> solve(const Request& request, ThreadPool& threads = pool()) {
  return solve(*decode(request, threads), threads);
}

// Whether decoding or a witness fails, with a message that has all of `words`.
inline testing::AssertionResult refused(const Request& request, std::initializer_list<std::string_view> words) {
  return test::fails([&] { solve(request); }, Fault::input, words);
}

// A test's name, from a name with hyphens.
inline std::string identifier(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace filprove::filecoin
