// A copy imports only earlier variables. So the copies go from last to first, and each finds all that later ones owe
// to its variables.
#include "derive/fold.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

namespace filprove::derive {
namespace {

using r1cs::Block;
using r1cs::Column;
using r1cs::Section;

constexpr size_t kEntryGrain = 1 << 10;

// A term of a block's matrix. Its column counts the aux variables, then the inputs, then the imports. Its point counts
// the copy's rows, matrix after matrix.
struct Entry {
  uint32_t column, point, coefficient;
};

uint32_t columns_of(const Block& block) { return block.aux + block.inputs + block.imports; }

uint64_t terms_of(const Block& block, const Matrices& matrices) {
  uint64_t terms = 0;
  for (const auto matrix : matrices) terms += (block.*matrix).terms.size();
  return terms;
}

std::vector<Entry> entries_by_column(const Block& block, const Matrices& matrices) {
  const std::array<uint32_t, 3> first_of_kind{0, block.aux, block.aux + block.inputs};
  std::vector<Entry> entries;
  entries.reserve(terms_of(block, matrices));
  uint32_t point = 0;
  for (const auto matrix : matrices) {
    for (uint32_t row = 0; row < block.rows(); ++row, ++point) {
      for (const auto& [column, coefficient] : (block.*matrix).row(row)) {
        entries.push_back({first_of_kind[column.kind()] + column.index(), point, coefficient});
      }
    }
  }
  std::ranges::sort(entries, {}, &Entry::column);
  return entries;
}

class Folder {
 public:
  Folder(const FoldInput& input, const PointOutput& output, groth16::GroupArithmetic& arithmetic, ThreadPool& pool)
      : input_(input), output_(output), arithmetic_(arithmetic), pool_(pool) {}

  void run(const Advance& advance) {
    for (const Section& section : std::views::reverse(input_.circuit.sections())) {
      const std::vector<Entry> entries = entries_by_column(*section.block, input_.matrices);
      for (uint32_t copy = section.copies; copy-- > 0;) fold_copy(section, copy, entries, advance);
    }
    G1 constant;
    finish(0, {&constant, 1});
    if (!owed_.empty()) fail(Fault::internal, "a block imports a later variable");
  }

 private:
  void fold_copy(const Section& section, uint32_t copy, std::span<const Entry> entries, const Advance& advance) {
    const Block& block = *section.block;
    const uint32_t first_row = section.first_row + copy * block.rows();
    std::vector<EncodedPoint> points(input_.points.size() * block.rows());
    pool_.for_each(input_.points.size(), [&](size_t i) {
      input_.points[i].read(first_row, std::span(points).subspan(i * block.rows(), block.rows()));
    });

    std::vector<G1> sums(columns_of(block));
    while (!entries.empty()) {
      const std::span<const Entry> some = entries.first(std::min(entries.size(), arithmetic_.capacity()));
      add_terms(some, points, block.coefficients, sums);
      entries = entries.subspan(some.size());
      advance(some.size());
    }

    for (uint32_t i = 0; i < block.imports; ++i) {
      owed_[section.variable(copy, {Column::kImport, i})] += sums[block.aux + block.inputs + i];
    }
    finish(section.variable(copy, {Column::kAux, 0}), std::span(sums).first(block.aux));
    finish(section.variable(copy, {Column::kInput, 0}), std::span(sums).subspan(block.aux, block.inputs));
  }

  // Only a range's first and last column can be another range's too.
  void add_terms(std::span<const Entry> entries, std::span<const EncodedPoint> points, std::span<const Fr> coefficients,
                 std::span<G1> sums) {
    products_.resize(entries.size());
    scalars_.resize(entries.size());
    pool_.for_ranges(entries.size(), kEntryGrain, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        products_[i] = points[entries[i].point];
        scalars_[i] = coefficients[entries[i].coefficient];
      }
    });
    arithmetic_.multiply(products_, scalars_);

    std::mutex mutex;
    pool_.for_ranges(entries.size(), kEntryGrain, [&](size_t begin, size_t end) {
      const uint32_t first = entries[begin].column, last = entries[end - 1].column;
      G1 first_sum, last_sum;
      for (size_t i = begin; i < end; ++i) {
        const uint32_t column = entries[i].column;
        (column == first ? first_sum : column == last ? last_sum : sums[column]) += groth16::decode(products_[i]);
      }
      const std::scoped_lock lock(mutex);
      sums[first] += first_sum;
      sums[last] += last_sum;
    });
  }

  // Adds what is owed to a run of variables, and their l, and writes them.
  void finish(uint32_t first, std::span<G1> sums) {
    for (auto at = owed_.lower_bound(first); at != owed_.end() && at->first < first + sums.size();
         at = owed_.erase(at)) {
      sums[at->first - first] += at->second;
    }
    const r1cs::Circuit& circuit = input_.circuit;
    const bool has_l = first >= circuit.inputs();
    std::vector<EncodedPoint> encoded(sums.size());
    if (has_l) read_checked(input_.official, groth16::List::l, first - circuit.inputs(), encoded, pool_);
    pool_.for_ranges(sums.size(), kEntryGrain, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end && has_l; ++i) sums[i] += groth16::decode(encoded[i]);
      groth16::encode_all(sums.subspan(begin, end - begin), std::span(encoded).subspan(begin));
    });
    output_.write(uint64_t{circuit.rows()} + first, encoded);
  }

  const FoldInput& input_;
  const PointOutput& output_;
  groth16::GroupArithmetic& arithmetic_;
  ThreadPool& pool_;
  std::map<uint32_t, G1> owed_;  // by variable
  std::vector<EncodedPoint> products_;
  std::vector<Fr> scalars_;
};

}  // namespace

void fold(const FoldInput& input, const PointOutput& output, groth16::GroupArithmetic& arithmetic, ThreadPool& pool,
          const Advance& advance) {
  Folder(input, output, arithmetic, pool).run(advance);
}

uint64_t fold_products(const r1cs::Circuit& circuit, const Matrices& matrices) {
  uint64_t products = 0;
  for (const Section& section : circuit.sections()) products += section.copies * terms_of(*section.block, matrices);
  return products;
}

uint64_t fold_host_bytes(const r1cs::Circuit& circuit, const Matrices& matrices) {
  uint64_t most = 0;
  for (const Section& section : circuit.sections()) {
    const Block& block = *section.block;
    most = std::max(most, terms_of(block, matrices) * sizeof(Entry) +
                              block.rows() * matrices.size() * sizeof(EncodedPoint) +
                              columns_of(block) * (sizeof(G1) + sizeof(EncodedPoint)));
  }
  return most;
}

void read_checked(const groth16::KeySource& official, groth16::List list, uint64_t first, std::span<EncodedPoint> out,
                  ThreadPool& pool) {
  pool.for_ranges(out.size(), 64 * kEntryGrain, [&](size_t begin, size_t end) {
    official.read(list, first + begin, bytes_of(out.subspan(begin, end - begin)));
    for (size_t i = begin; i < end; ++i) {
      if (!G1Affine::decode_unchecked(out[i])) reject_point(official, list, first + i);
    }
  });
}

}  // namespace filprove::derive
