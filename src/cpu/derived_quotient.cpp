#include "cpu/derived_quotient.hpp"

#include "cpu/ntt.hpp"
#include "cpu/quotient.hpp"

namespace filprove::cpu {
namespace {

constexpr size_t kRowGrain = 1 << 12;

void differentiate(std::span<Fr> values, ThreadPool& pool) {
  inverse_ntt(values, pool);
  multiply_by_index(values, pool);
  ntt(values, pool);
}

}  // namespace

// Like the official form, it holds three vectors at most.
std::vector<Fr> derived_quotient(const r1cs::Circuit& circuit, groth16::Offsets offsets, const r1cs::Witness& witness,
                                 ThreadPool& pool) {
  Rows rows = evaluate_rows(circuit, witness, pool);
  std::vector<Fr>&a = rows.a, &b = rows.b;

  std::vector<Fr> s;
  s.reserve(b.size() + circuit.inputs());
  s.assign(b.begin(), b.end());
  differentiate(s, pool);
  s.resize(circuit.rows());
  for_each_offset(circuit, offsets, 0, s.size(), pool, [&](size_t i, const auto& offset) { s[i] *= a[i] - offset.a; });

  differentiate(a, pool);
  for_each_offset(circuit, offsets, 0, s.size(), pool,
                  [&](size_t i, const auto& offset) { s[i] += (b[i] - offset.b) * a[i]; });

  s.insert(s.end(), witness.wide().begin(), witness.wide().begin() + circuit.inputs());
  return s;
}

void multiply_by_index(std::span<Fr> values, ThreadPool& pool) {
  pool.for_ranges(values.size(), kRowGrain, [&](size_t begin, size_t end) {
    Fr index(begin);
    for (size_t j = begin; j < end; ++j, index += Fr::one()) values[j] *= index;
  });
}

}  // namespace filprove::cpu
