// A small row has a few terms, all bits with tiny coefficients. A thread takes one such row of several copies, and
// neighbouring threads take neighbouring rows.
//
// One wide row has a single term and the next a thousand. So neighbouring threads take the same row of different
// copies: a warp reads each term once, and runs equally long loops. A term costs an addition if its variable is a bit,
// and a multiplication only if it is wide and its coefficient is not one.
#include "cuda/arith/bits.cuh"
#include "cuda/arith/field.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/rows.hpp"

namespace filprove::cuda {
namespace {

constexpr uint32_t kThreadCopies = 6;

// Copies that run side by side. The values that they read at one time stay in the cache.
constexpr uint32_t kGroupCopies = 32;

DEVICE uint32_t variable_of(const SectionView& section, uint32_t copy, r1cs::Column column) {
  if (column.kind() == r1cs::Column::kAux) return section.first_aux + copy * section.aux + column.index();
  if (column.kind() == r1cs::Column::kInput) return section.first_input + copy * section.inputs + column.index();
  return section.imports[copy * section.import_count + column.index()];
}

DEVICE uint32_t row_of(const SectionView& section, uint32_t copy, uint32_t row) {
  return section.first_row + copy * section.rows + row;
}

// Copies past the section's end repeat its last.
DEVICE void add_small_terms(const SectionView& section, MatrixView matrix, uint32_t row, const uint64_t* bits,
                            int (&sums)[kThreadCopies]) {
  for (uint32_t i = matrix.row_starts[row], end = matrix.row_starts[row + 1]; i < end; ++i) {
    const r1cs::Term term = matrix.terms[i];
    const int coefficient = int{section.small_coefficients[term.coefficient]};
#pragma unroll
    for (uint32_t k = 0; k < kThreadCopies; ++k) {
      const uint32_t v = variable_of(section, min(blockIdx.y * kThreadCopies + k, section.copies - 1), term.column);
      if (bit(bits, v) || v == 0) sums[k] += coefficient;
    }
  }
}

__global__ void __launch_bounds__(kBlockThreads)
    small_rows(const __grid_constant__ SectionView section, const uint64_t* bits, RowCode* codes) {
  const uint32_t row = thread_index();
  if (row >= section.rows) return;
  const RowCode offset = section.offsets[row];
  int a[kThreadCopies] = {}, b[kThreadCopies] = {};
  if (!offset.is_wide())
    add_small_terms(section, section.a, row, bits, a), add_small_terms(section, section.b, row, bits, b);
#pragma unroll
  for (uint32_t k = 0, copy = blockIdx.y * kThreadCopies; k < kThreadCopies && copy < section.copies; ++k, ++copy) {
    const RowCode code = offset.is_wide() ? offset : RowCode::small(a[k], b[k]);
    codes[row_of(section, copy, row)] = code.with_scalar(code.values() != offset.values());
  }
}

DEVICE Fr32 small_multiple(const Scalar* vector, uint32_t i, int factor) {
  if (vector == nullptr || factor == 0) return {};
  const Fr32 product = Fr32{vector[i]} * uint32_t(abs(factor));
  return factor < 0 ? -product : product;
}

__global__ void __launch_bounds__(kBlockThreads)
    small_cross(const __grid_constant__ SectionView section, const RowCode* codes, Cross cross) {
  if (thread_index() >= section.rows) return;
  const uint32_t i = row_of(section, blockIdx.y, thread_index());
  const RowCode code = codes[i], offset = section.offsets[thread_index()];
  if (code.is_wide() || !code.has_scalar()) return;
  cross.out[i] =
      (small_multiple(cross.db, i, code.a() - offset.a()) + small_multiple(cross.da, i, code.b() - offset.b())).words;
}

// The thread's wide row, in its copy.
struct WideRow {
  DEVICE WideRow(const SectionView& its_section, MaskView its_wide, WitnessView its_witness)
      : section(its_section), wide(its_wide), witness(its_witness) {
    const uint32_t first_copy = blockIdx.y * kGroupCopies, copies = min(kGroupCopies, section.copies - first_copy);
    number = thread_index() / copies, copy = first_copy + thread_index() % copies;
  }

  DEVICE bool exists() const { return number < section.wide_row_count; }
  DEVICE uint32_t index() const { return row_of(section, copy, section.wide_rows[number]); }

  DEVICE Fr32 evaluate(MatrixView matrix) const {
    Fr32 sum{};
    const uint32_t row = section.wide_rows[number], end = matrix.row_starts[row + 1];
    for (uint32_t i = matrix.row_starts[row]; i < end; ++i) {
      const r1cs::Term term = matrix.terms[i];
      const uint32_t v = variable_of(section, copy, term.column);
      const bool is_wide = bit(wide.words, v), is_set = bit(witness.bits, v);
      Fr32 value{section.coefficients[term.coefficient]};
      if (v != 0 && is_wide) {  // Variable 0 is wide, but known to be one.
        const uint32_t place = rank(wide, v);
        const Fr32 z{witness.wide[place < witness.gap_at ? place : place - witness.gap]};
        value = term.coefficient == 0 ? z : value * z;
      } else if (v != 0 && !is_set) {
        value = {};
      }
      sum = sum + value;
    }
    return sum;
  }

  const SectionView& section;
  MaskView wide;
  WitnessView witness;
  uint32_t number, copy;
};

__global__ void __launch_bounds__(kBlockThreads)
    wide_rows(const __grid_constant__ SectionView section, MaskView wide, WitnessView witness, RowVectors out) {
  const WideRow row(section, wide, witness);
  if (!row.exists()) return;
  const bool needs_both = out.product != nullptr || out.codes != nullptr;
  const Fr32 a = out.a != nullptr || needs_both ? row.evaluate(section.a) : Fr32{};
  const Fr32 b = out.b != nullptr || needs_both ? row.evaluate(section.b) : Fr32{};

  const uint32_t place = out.reversed ? reverse_bits(row.index(), out.log2) : row.index();
  if (out.a != nullptr) out.a[place] = a.words;
  if (out.b != nullptr) out.b[place] = b.words;
  if (out.product != nullptr) out.product[place] = (a * b).words;
  if (out.codes == nullptr) return;
  const WideOffset& offset = section.wide_offsets[row.number];
  out.codes[row.index()] = RowCode::wide().with_scalar(!equal(a.words, offset.a) || !equal(b.words, offset.b));
}

__global__ void __launch_bounds__(kBlockThreads)
    wide_cross(const __grid_constant__ SectionView section, MaskView wide, WitnessView witness, Cross cross) {
  const WideRow row(section, wide, witness);
  if (!row.exists()) return;
  const WideOffset& offset = section.wide_offsets[row.number];
  Fr32 sum{};
  if (cross.db != nullptr) sum = (row.evaluate(section.a) - Fr32{offset.a}) * Fr32{cross.db[row.index()]};
  if (cross.da != nullptr) sum = sum + (row.evaluate(section.b) - Fr32{offset.b}) * Fr32{cross.da[row.index()]};
  cross.out[row.index()] = sum.words;
}

// A thread a byte.
__global__ void scalar_marks(const RowCode* codes, uint32_t rows, uint32_t size, uint8_t* bytes) {
  if (thread_index() >= 8 * ceil_div(size, 64)) return;
  uint32_t marks = 0;
#pragma unroll
  for (uint32_t k = 0, i = 8 * thread_index(); k < 8; ++k, ++i) {
    marks |= uint32_t{i < rows ? codes[i].has_scalar() : i < size} << k;
  }
  bytes[thread_index()] = uint8_t(marks);
}

template <auto kKernel, class Out>
void launch_wide(cudaStream_t stream, const SectionView& section, MaskView wide, WitnessView witness, Out out) {
  launch_rows<kKernel>(uint64_t{section.wide_row_count} * std::min(kGroupCopies, section.copies),
                       ceil_div(section.copies, kGroupCopies), stream, section, wide, witness, out);
}

}  // namespace

void evaluate_small_rows(cudaStream_t stream, const SectionView& section, const uint64_t* bits, RowCode* codes) {
  launch_rows<small_rows>(section.rows, ceil_div(section.copies, kThreadCopies), stream, section, bits, codes);
}

void evaluate_wide_rows(cudaStream_t stream, const SectionView& section, MaskView wide, WitnessView witness,
                        RowVectors out) {
  launch_wide<wide_rows>(stream, section, wide, witness, out);
}

void cross_wide_rows(cudaStream_t stream, const SectionView& section, MaskView wide, WitnessView witness, Cross cross) {
  launch_wide<wide_cross>(stream, section, wide, witness, cross);
}

void cross_small_rows(cudaStream_t stream, const SectionView& section, const RowCode* codes, Cross cross) {
  launch_rows<small_cross>(section.rows, section.copies, stream, section, codes, cross);
}

void mark_scalars(cudaStream_t stream, const RowCode* codes, uint32_t rows, uint32_t size, uint64_t* words) {
  launch<scalar_marks>(8 * ceil_div(size, 64), stream, codes, rows, size, reinterpret_cast<uint8_t*>(words));
}

}  // namespace filprove::cuda
