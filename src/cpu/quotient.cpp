#include "cpu/quotient.hpp"

#include <utility>

#include "cpu/ntt.hpp"

namespace filprove::cpu {
namespace {

constexpr size_t kGrain = 1 << 12;

Fr dot(std::span<const r1cs::Term> row, const r1cs::Section& section, uint32_t copy, const r1cs::Witness& witness) {
  const Mask& wide = witness.wide_mask();
  Fr sum{};
  for (const r1cs::Term& term : row) {
    const uint32_t variable = section.variable(copy, term.column);
    const Fr& coefficient = section.block->coefficients[term.coefficient];
    if (wide[variable]) {
      const Fr& value = witness.wide()[wide.rank(variable)];
      sum += term.coefficient == 0 ? value : coefficient * value;
    } else if (witness.bits()[variable]) {
      sum += coefficient;
    }
  }
  return sum;
}

template <class Body>
void for_each_index(size_t count, ThreadPool& pool, const Body& body) {
  pool.for_ranges(count, kGrain, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) body(i);
  });
}

}  // namespace

Rows evaluate_rows(const r1cs::Circuit& circuit, const r1cs::Witness& witness, ThreadPool& pool) {
  const size_t n = size_t{1} << circuit.domain_log2();
  Rows rows{std::vector<Fr>(n), std::vector<Fr>(n)};
  for (const r1cs::Section& section : circuit.sections()) {
    const r1cs::Block& block = *section.block;
    for_each_index(size_t{section.copies} * block.rows(), pool, [&](size_t i) {
      const uint32_t copy = uint32_t(i) / block.rows(), row = uint32_t(i) % block.rows();
      rows.a[section.first_row + i] = dot(block.a.row(row), section, copy, witness);
      rows.b[section.first_row + i] = dot(block.b.row(row), section, copy, witness);
    });
  }
  return rows;
}

// a·b = h·(Xⁿ − 1) + c, where h and c have degrees below n. On the coset g·⟨ω⟩, Xⁿ is the constant gⁿ, so the
// polynomial that interpolates a·b there is h·(gⁿ − 1) + c. That takes six transforms: c never visits the coset.
std::vector<Fr> quotient(Rows rows, ThreadPool& pool) {
  std::vector<Fr>&a = rows.a, &b = rows.b;
  const size_t n = a.size();
  const Fr g(7);

  std::vector<Fr> c(n);
  for_each_index(n, pool, [&](size_t i) { c[i] = a[i] * b[i]; });
  inverse_ntt(c, pool);

  for (std::vector<Fr>* values : {&a, &b}) {
    inverse_ntt(*values, pool);
    scale(*values, Fr::one(), g, pool);
    ntt(*values, pool);
  }
  for_each_index(n, pool, [&](size_t i) { a[i] *= b[i]; });
  inverse_ntt(a, pool);
  scale(a, Fr::one(), g.inverse(), pool);

  const Fr divisor_inverse = (g.pow_vartime(n) - Fr::one()).inverse();
  for_each_index(n, pool, [&](size_t i) { a[i] = (a[i] - c[i]) * divisor_inverse; });
  a.pop_back();  // a·b has degree 2n − 2 at most, so this coefficient is zero.
  return std::move(a);
}

}  // namespace filprove::cpu
