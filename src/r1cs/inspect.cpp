#include "r1cs/inspect.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

namespace filprove::r1cs {
namespace {

constexpr size_t kGrain = 1 << 16;

std::vector<Fr> powers(const Fr& base, size_t count, ThreadPool& pool) {
  std::vector<Fr> result(count);
  pool.for_ranges(count, kGrain, [&](size_t begin, size_t end) {
    result[begin] = base.pow_vartime(begin);
    for (size_t i = begin + 1; i < end; ++i) result[i] = result[i - 1] * base;
  });
  return result;
}

class SectionFingerprint {
 public:
  SectionFingerprint(const Circuit& circuit, const Section& section, ThreadPool& pool)
      : circuit_(circuit),
        section_(section),
        block_(*section.block),
        pool_(pool),
        own_weights_{powers(v_, block_.aux, pool), powers(u_, block_.inputs, pool)} {}

  // A copy's own variables weigh their local weight times that of its first one, so the block is folded once into a
  // factor for the first aux variable, one for the first input, and one for each import.
  Fr of(const Matrix& matrix) const {
    std::vector<Fr> factors(kOwn + block_.imports);
    std::mutex mutex;
    pool_.for_ranges(block_.rows(), kGrain, [&](size_t begin, size_t end) {
      const std::vector<Fr> part = fold(matrix, begin, end);
      const std::scoped_lock lock(mutex);
      for (size_t i = 0; i < factors.size(); ++i) factors[i] += part[i];
    });

    Fr total{};
    for (uint32_t copy = 0; copy < section_.copies; ++copy) {
      Fr sum = factors[Column::kAux] * aux_weight(section_.variable(copy, {Column::kAux, 0})) +
               factors[Column::kInput] * u_.pow_vartime(section_.variable(copy, {Column::kInput, 0}));
      for (uint32_t i = 0; i < block_.imports; ++i) {
        sum += factors[kOwn + i] * weight(section_.variable(copy, {Column::kImport, i}));
      }
      total += sum * w_.pow_vartime(section_.first_row + uint64_t{copy} * block_.rows());
    }
    return total;
  }

 private:
  static constexpr size_t kOwn = 2;  // Column::kAux and Column::kInput

  Fr aux_weight(uint32_t variable) const { return v_.pow_vartime(variable - circuit_.inputs() + 1); }
  Fr weight(uint32_t variable) const {
    return variable < circuit_.inputs() ? u_.pow_vartime(variable) : aux_weight(variable);
  }

  std::vector<Fr> fold(const Matrix& matrix, size_t begin, size_t end) const {
    std::vector<Fr> factors(kOwn + block_.imports);
    Fr row_weight = w_.pow_vartime(begin);
    for (size_t row = begin; row < end; ++row, row_weight *= w_) {
      std::array<Fr, kOwn> own{};
      for (const auto [column, coefficient] : matrix.row(row)) {
        const bool imported = column.kind() == Column::kImport;
        const Fr& value = imported ? row_weight : own_weights_[column.kind()][column.index()];
        Fr& sum = imported ? factors[kOwn + column.index()] : own[column.kind()];
        sum += coefficient == 0 ? value : value * block_.coefficients[coefficient];
      }
      for (size_t kind = 0; kind < kOwn; ++kind) {
        if (!own[kind].is_zero()) factors[kind] += own[kind] * row_weight;
      }
    }
    return factors;
  }

  const Fr u_ = Fr::named("input"), v_ = Fr::named("aux"), w_ = Fr::named("row");
  const Circuit& circuit_;
  const Section& section_;
  const Block& block_;
  ThreadPool& pool_;
  const std::array<std::vector<Fr>, kOwn> own_weights_;
};

// Σ z_j·v^j over the aux variables j, by Horner's rule on words of 64 variables. A word's bits take eight look-ups.
Fr aux_polynomial(const Circuit& circuit, const Witness& witness, const Fr& v, ThreadPool& pool) {
  const std::vector<Fr> power = powers(v, 65, pool);
  std::vector<std::array<Fr, 256>> byte_sums(8);
  for (unsigned place = 0; place < 8; ++place) {
    for (unsigned byte = 1; byte < 256; ++byte) {
      byte_sums[place][byte] = byte_sums[place][byte & (byte - 1)] + power[8 * place + std::countr_zero(byte)];
    }
  }

  Fr total{};
  std::mutex mutex;
  const Mask& wide = witness.wide_mask();
  pool.for_ranges(wide.words().size(), kGrain, [&](size_t begin, size_t end) {
    Fr sum{};
    for (size_t word = end; word-- > begin;) {
      sum *= power[64];
      const uint64_t bits = witness.bits().words()[word];
      for (unsigned place = 0; place < 8; ++place) sum += byte_sums[place][bits >> (8 * place) & 0xff];
      for (uint64_t left = wide.words()[word] & circuit.aux_mask().words()[word]; left != 0; left &= left - 1) {
        sum += witness[64 * word + std::countr_zero(left)] * power[std::countr_zero(left)];
      }
    }
    const std::scoped_lock lock(mutex);
    total += sum * v.pow_vartime(64 * begin);
  });
  return total;
}

bool holds(const Section& section, uint32_t copy, size_t row, const Witness& witness) {
  const Block& block = *section.block;
  const auto evaluate = [&](const Matrix& matrix) {
    Fr sum{};
    for (const auto [column, coefficient] : matrix.row(row)) {
      const uint32_t variable = section.variable(copy, column);
      if (witness.wide_mask()[variable]) sum += block.coefficients[coefficient] * witness[variable];
      if (witness.bits()[variable]) sum += block.coefficients[coefficient];
    }
    return sum;
  };
  return evaluate(block.a) * evaluate(block.b) == evaluate(block.c);
}

}  // namespace

PerMatrix<uint64_t> nonzeros(const Circuit& circuit) {
  PerMatrix<uint64_t> total{};
  for (const Section& section : circuit.sections()) {
    total.a += section.copies * section.block->a.terms.size();
    total.b += section.copies * section.block->b.terms.size();
    total.c += section.copies * section.block->c.terms.size();
  }
  return total;
}

PerMatrix<Fr> fingerprints(const Circuit& circuit, ThreadPool& pool) {
  PerMatrix<Fr> total{};
  for (const Section& section : circuit.sections()) {
    const SectionFingerprint part(circuit, section, pool);
    total.a += part.of(section.block->a);
    total.b += part.of(section.block->b);
    total.c += part.of(section.block->c);
  }
  return total;
}

Fr fingerprint(const Circuit& circuit, const Witness& witness, ThreadPool& pool) {
  const Fr u = Fr::named("input"), v = Fr::named("aux");
  Fr inputs{};
  for (size_t j = circuit.inputs(); j-- > 0;) inputs = inputs * u + witness[j];
  return inputs + aux_polynomial(circuit, witness, v, pool) * v.inverse().pow_vartime(circuit.inputs() - 1);
}

std::optional<uint32_t> first_unsatisfied_row(const Circuit& circuit, const Witness& witness, ThreadPool& pool) {
  for (const Section& section : circuit.sections()) {
    const size_t rows = section.block->rows();
    const size_t count = rows * section.copies;
    size_t first = count;
    std::mutex mutex;
    pool.for_ranges(count, kGrain, [&](size_t begin, size_t end) {
      while (begin < end && holds(section, uint32_t(begin / rows), begin % rows, witness)) ++begin;
      const std::scoped_lock lock(mutex);
      if (begin < end) first = std::min(first, begin);
    });
    if (first < count) return section.first_row + first;
  }
  return std::nullopt;
}

}  // namespace filprove::r1cs
