#include "groth16/key_scalars.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/huge_pages.hpp"

namespace filprove::groth16 {
namespace {

using r1cs::Block;
using r1cs::Column;
using r1cs::Section;

constexpr size_t kMatrices = 3;
constexpr uint32_t kTile = 1 << 13;  // rows or variables at a time: 256 KiB of scalars

const r1cs::Matrix& matrix_of(const Block& block, size_t matrix) {
  return *std::array{&block.a, &block.b, &block.c}[matrix];
}

void add_term(Fr& sum, const Block& block, uint32_t coefficient, const Fr& value) {
  sum += coefficient == 0 ? value : block.coefficients[coefficient] * value;
}

Fr vanishing_at(const Fr& x, const r1cs::Circuit& circuit) {
  return x.pow_vartime(uint64_t{1} << circuit.domain_log2()) - Fr::one();
}

// λ_i(τ) = (τⁿ − 1) / (n·(τ·ω^−i − 1)), so 1/λ_i is a geometric series less a constant: four multiplications a row.
class Lagrange {
 public:
  Lagrange(const r1cs::Circuit& circuit, const Fr& tau)
      : ratio_(Fr::root_of_unity(circuit.domain_log2()).inverse()),
        constant_(Fr(uint64_t{1} << circuit.domain_log2()) * vanishing_at(tau, circuit).inverse()),
        start_(constant_ * tau) {}

  void compute(uint64_t first_row, std::span<Fr> out) const {
    Fr term = start_ * ratio_.pow_vartime(first_row);
    for (Fr& value : out) {
      value = term - constant_;
      term *= ratio_;
    }
    invert_all(out);
  }

 private:
  Fr ratio_, constant_, start_;
};

// Some rows of one copy.
struct RowTile {
  const Section* section;
  uint32_t copy, begin, end;

  uint64_t first_row() const { return section->first_row + uint64_t{copy} * section->block->rows() + begin; }
};

std::vector<RowTile> row_tiles(const r1cs::Circuit& circuit) {
  std::vector<RowTile> tiles;
  for (const Section& section : circuit.sections()) {
    const uint32_t rows = section.block->rows();
    for (uint32_t copy = 0; copy < section.copies; ++copy) {
      for (uint32_t row = 0; row < rows; row += kTile) {
        tiles.push_back({&section, copy, row, std::min(rows, row + kTile)});
      }
    }
  }
  return tiles;
}

SharedColumns sum_tile(const RowTile& tile, std::span<const Fr> lagrange) {
  const Block& block = *tile.section->block;
  SharedColumns sums;
  auto& constant = sums[0];  // by far the most common
  for (size_t m = 0; m < kMatrices; ++m) {
    const r1cs::Matrix& matrix = matrix_of(block, m);
    for (uint32_t row = tile.begin; row < tile.end; ++row) {
      for (const auto& [column, coefficient] : matrix.row(row)) {
        if (column.kind() == Column::kAux) continue;
        const uint32_t variable = tile.section->variable(tile.copy, column);
        add_term((variable == 0 ? constant : sums[variable])[m], block, coefficient, lagrange[row - tile.begin]);
      }
    }
  }
  return sums;
}

}  // namespace

SharedColumns sum_shared_columns(const r1cs::Circuit& circuit, std::span<Fr> lagrange, ThreadPool& pool) {
  const Lagrange basis(circuit, Trapdoor().tau);
  const std::vector<RowTile> tiles = row_tiles(circuit);
  SharedColumns total;
  std::mutex mutex;
  pool.for_each(tiles.size(), [&](size_t i) {
    const RowTile& tile = tiles[i];
    std::vector<Fr> values(tile.end - tile.begin);
    basis.compute(tile.first_row(), values);
    if (!lagrange.empty()) std::ranges::copy(values, lagrange.begin() + tile.first_row());
    const SharedColumns sums = sum_tile(tile, values);

    const std::scoped_lock lock(mutex);
    for (const auto& [variable, sum] : sums) {
      for (size_t m = 0; m < kMatrices; ++m) total[variable][m] += sum[m];
    }
  });
  return total;
}

std::vector<Fr> input_scalars(const r1cs::Circuit& circuit, const SharedColumns& shared) {
  const Trapdoor trapdoor;
  const Fr gamma_inverse = trapdoor.gamma.inverse();
  std::vector<Fr> scalars(circuit.inputs());
  for (uint32_t j = 0; j < circuit.inputs(); ++j) {
    const auto& [u, v, w] = shared.at(j);  // Its closing row names every input.
    scalars[j] = (trapdoor.beta * u + trapdoor.alpha * v + w) * gamma_inverse;
  }
  return scalars;
}

KeyScalars::KeyScalars(std::shared_ptr<const r1cs::Circuit> circuit, ThreadPool& pool)
    : circuit_(std::move(circuit)),
      pool_(pool),
      delta_inverse_(trapdoor_.delta.inverse()),
      lagrange_(make_huge_for_overwrite<Fr>(circuit_->rows())),
      columns_(circuit_->sections().size()) {
  // Each transposition keeps one thread busy, and the pass over the rows takes all the others.
  const size_t transpositions = columns_.size() * kMatrices;
  pool.for_each(transpositions + 1, [&](size_t i) {
    if (i == transpositions) {
      shared_ = sum_shared_columns(*circuit_, {lagrange_.get(), circuit_->rows()}, pool);
    } else {
      const Block& block = *circuit_->sections()[i / kMatrices].block;
      columns_[i / kMatrices][i % kMatrices] = transpose(matrix_of(block, i % kMatrices), block.aux);
    }
  });
}

uint64_t KeyScalars::host_bytes(const r1cs::Circuit& circuit) {
  uint64_t bytes = uint64_t{circuit.rows()} * sizeof(Fr);
  for (const Section& section : circuit.sections()) {
    for (size_t m = 0; m < kMatrices; ++m) {
      bytes +=
          section.block->aux * sizeof(uint32_t) + matrix_of(*section.block, m).terms.size() * sizeof(Columns::Entry);
    }
  }
  return bytes;
}

// A counting sort. Each start begins at its column's end, and moves down as the column fills from the last row up.
KeyScalars::Columns KeyScalars::transpose(const r1cs::Matrix& matrix, uint32_t aux) {
  Columns columns{.starts = std::vector<uint32_t>(aux + 1)};
  for (const r1cs::Term& term : matrix.terms) {
    if (term.column.kind() == Column::kAux) ++columns.starts[term.column.index()];
  }
  std::partial_sum(columns.starts.begin(), columns.starts.end(), columns.starts.begin());
  columns.entries.resize(columns.starts.back());
  for (auto row = uint32_t(matrix.row_starts.size() - 1); row-- > 0;) {
    for (const auto& [column, coefficient] : matrix.row(row)) {
      if (column.kind() == Column::kAux) columns.entries[--columns.starts[column.index()]] = {row, coefficient};
    }
  }
  return columns;
}

void KeyScalars::evaluate(size_t matrix, uint32_t begin, std::span<Fr> out) const {
  const uint32_t end = begin + uint32_t(out.size());
  std::ranges::fill(out, Fr{});
  for (auto at = shared_.lower_bound(begin); at != shared_.end() && at->first < end; ++at) {
    out[at->first - begin] = at->second[matrix];
  }
  for (size_t s = 0; s < columns_.size(); ++s) {
    const Section& section = circuit_->sections()[s];
    const Block& block = *section.block;
    const Columns& columns = columns_[s][matrix];
    const uint32_t last = std::min(end, section.first_aux + section.copies * block.aux);
    for (uint32_t variable = std::max(begin, section.first_aux); variable < last; ++variable) {
      const uint32_t copy = (variable - section.first_aux) / block.aux;
      const uint32_t column = (variable - section.first_aux) % block.aux;
      const Fr* lagrange = &lagrange_[section.first_row + copy * block.rows()];
      for (uint32_t i = columns.starts[column]; i < columns.starts[column + 1]; ++i) {
        add_term(out[variable - begin], block, columns.entries[i].coefficient, lagrange[columns.entries[i].row]);
      }
    }
  }
}

void KeyScalars::read_h(uint64_t first, std::span<Fr> out) const {
  Fr power = trapdoor_.tau.pow_vartime(first) * vanishing_at(trapdoor_.tau, *circuit_) * delta_inverse_;
  for (Fr& scalar : out) {
    scalar = power;
    power *= trapdoor_.tau;
  }
}

void KeyScalars::read_l(uint64_t first, std::span<Fr> out) const {
  const std::array weights{trapdoor_.beta * delta_inverse_, trapdoor_.alpha * delta_inverse_, delta_inverse_};
  std::vector<Fr> values(out.size());
  std::ranges::fill(out, Fr{});
  for (size_t m = 0; m < kMatrices; ++m) {
    evaluate(m, circuit_->inputs() + uint32_t(first), values);
    for (size_t i = 0; i < out.size(); ++i) {
      if (!values[i].is_zero()) out[i] += weights[m] * values[i];
    }
  }
}

void KeyScalars::read_present(size_t matrix, const Mask& present, uint64_t first, std::span<Fr> out) const {
  const size_t end = present.select(first + out.size() - 1) + 1;
  std::vector<Fr> values;
  auto next = out.begin();
  for (size_t begin = present.select(first); begin < end; begin += kTile) {
    values.resize(std::min<size_t>(kTile, end - begin));
    evaluate(matrix, begin, values);
    for (size_t i = 0; i < values.size(); ++i) {
      if (present[begin + i]) *next++ = values[i];
    }
  }
}

void KeyScalars::read(List list, uint64_t first, std::span<Fr> out) const {
  pool_.for_ranges(out.size(), kTile, [&](size_t begin, size_t end) {
    const std::span<Fr> tile = out.subspan(begin, end - begin);
    if (list == List::h) return read_h(first + begin, tile);
    if (list == List::l) return read_l(first + begin, tile);
    read_present(list == List::a ? 0 : 1, density(*circuit_, list), first + begin, tile);
  });
}

}  // namespace filprove::groth16
