#include "derive/from_trapdoor.hpp"

#include <algorithm>
#include <mutex>

#include "cpu/derived_quotient.hpp"
#include "cpu/ntt.hpp"
#include "groth16/key_scalars.hpp"
#include "groth16/test_key.hpp"

namespace filprove::derive {
namespace {

using groth16::List;

constexpr size_t kBatchPoints = 1 << 19;  // enough to fill a GPU

// Adds Mᵀ·by_row to `sums`. Each copy has its own variables to itself, and shares those that it imports.
void add_transposed(const r1cs::Circuit& circuit, r1cs::Matrix r1cs::Block::* matrix, std::span<const Fr> by_row,
                    std::span<Fr> sums, ThreadPool& pool) {
  for (const r1cs::Section& section : circuit.sections()) {
    const r1cs::Block& block = *section.block;
    std::vector<Fr> imported(section.imports.size());
    pool.for_each(section.copies, [&](size_t copy) {
      for (uint32_t row = 0; row < block.rows(); ++row) {
        const Fr& value = by_row[section.first_row + copy * block.rows() + row];
        for (const auto& [column, coefficient] : (block.*matrix).row(row)) {
          Fr& sum = column.kind() == r1cs::Column::kImport ? imported[copy * block.imports + column.index()]
                                                           : sums[section.variable(copy, column)];
          sum += block.coefficients[coefficient] * value;
        }
      }
    });
    for (size_t i = 0; i < imported.size(); ++i) sums[section.imports[i]] += imported[i];
  }
}

// In the order of the file.
std::vector<Fr> logarithms(const std::shared_ptr<const r1cs::Circuit>& circuit, groth16::Offsets offsets,
                           ThreadPool& pool) {
  const size_t n = size_t{1} << circuit->domain_log2(), rows = circuit->rows();
  std::vector<Fr> all(rows + circuit->variables()), x(n);
  const std::span<Fr> by_variable = std::span(all).subspan(rows);
  {
    const groth16::KeyScalars official(circuit, pool);
    official.read(List::h, 0, std::span(x).first(n - 1));
    official.read(List::l, 0, by_variable.subspan(circuit->inputs()));
  }
  cpu::scale(x, Fr(n).inverse(), Fr::one(), pool);

  std::vector<Fr> u = x;
  cpu::scale(u, -Fr::one(), Fr::one(), pool);
  cpu::multiply_by_index(u, pool);
  cpu::inverse_ntt(u, pool);
  add_transposed(*circuit, &r1cs::Block::c, u, by_variable, pool);

  cpu::inverse_ntt(x, pool);  // G
  std::copy_n(x.begin(), rows, all.begin());

  for (const OffsetVector& vector : offset_vectors(offsets)) {
    std::fill(x.begin() + rows, x.end(), Fr{});
    for_each_offset(*circuit, offsets, 0, rows, pool,
                    [&](size_t i, const auto& offset) { x[i] = offset.*vector.values * all[i]; });
    cpu::ntt(x, pool);  // W
    cpu::multiply_by_index(x, pool);
    cpu::inverse_ntt(x, pool);  // V
    add_transposed(*circuit, vector.matrix, x, by_variable, pool);
  }
  return all;
}

}  // namespace

// Beside the logarithms stand x and the official key's scalars, then x, u and a transform's roots, then the points.
uint64_t trapdoor_host_bytes(const r1cs::Circuit& circuit, size_t threads) {
  const uint64_t points = uint64_t{circuit.rows()} + circuit.variables();
  const uint64_t vector = sizeof(Fr) << circuit.domain_log2();
  const uint64_t official = groth16::KeyScalars::host_bytes(circuit) + circuit.variables() * sizeof(Fr);
  const uint64_t pieces = std::min<uint64_t>(points, threads * kBatchPoints) * sizeof(EncodedPoint);
  return points * sizeof(Fr) + std::max({vector + official, 5 * vector / 2, pieces});
}

void derive_from_trapdoor(const groth16::KeyFile& official, const std::shared_ptr<const r1cs::Circuit>& circuit,
                          const std::filesystem::path& output, groth16::Backend& backend, ThreadPool& pool,
                          const Progress& progress, std::optional<groth16::Offsets> wanted) {
  if (official.verifying_key() != groth16::test_verifying_key(*circuit, pool)) {
    fail(Fault::key, "{} is not a test key, so its trapdoor is not known", official.description());
  }
  const groth16::Offsets offsets = wanted.value_or(groth16::best_offsets(*circuit));
  PointOutput file(output, key_contents(*circuit, Origin::of(official.verifying_key(), *circuit, pool), offsets));
  const std::vector<Fr> scalars = logarithms(circuit, offsets, pool);
  std::mutex mutex;
  uint64_t done = 0;
  pool.for_ranges(scalars.size(), kBatchPoints, [&](size_t begin, size_t end) {
    std::vector<EncodedPoint> points(end - begin);
    backend.multiply_generator(List::h, std::span(scalars).subspan(begin, points.size()), bytes_of(points));
    file.write(begin, points);
    const std::scoped_lock lock(mutex);
    if (progress) progress(done += points.size(), scalars.size());
  });
  file.commit(pool);
}

}  // namespace filprove::derive
