// One thread evaluates one row of one copy. Neighbouring threads take the same row of different copies, so a warp reads
// each term once and runs equally long loops, although one row has a single term and the next a thousand. A term costs
// an addition if its variable is a bit, and a multiplication only if it is wide and its coefficient is not one.
#include "cuda/arith/bits.cuh"
#include "cuda/arith/field.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/rows.hpp"
#include "groth16/derived.hpp"

namespace filprove::cuda {
namespace {

// Copies that run side by side. The values that they read at one time stay in the cache.
constexpr uint32_t kGroupCopies = 32;

struct CopyView {
  const SectionView& section;
  uint32_t copy;
  MaskView wide;
  WitnessView witness;

  DEVICE uint32_t variable(r1cs::Column column) const {
    if (column.kind() == r1cs::Column::kAux) return section.first_aux + copy * section.aux + column.index();
    if (column.kind() == r1cs::Column::kInput) return section.first_input + copy * section.inputs + column.index();
    return section.imports[copy * section.import_count + column.index()];
  }

  DEVICE Fr32 evaluate(MatrixView matrix, uint32_t row) const {
    Fr32 sum{};
    const uint32_t end = matrix.row_starts[row + 1];
    for (uint32_t i = matrix.row_starts[row]; i < end; ++i) {
      const r1cs::Term term = matrix.terms[i];
      const uint32_t v = variable(term.column);
      Fr32 value{section.coefficients[term.coefficient]};
      if (v != 0 && bit(wide.words, v)) {  // Variable 0 is wide, but known to be one.
        const uint32_t number = rank(wide, v);
        const Fr32 z{witness.wide[number < witness.gap_at ? number : number - witness.gap]};
        value = term.coefficient == 0 ? z : value * z;
      } else if (v != 0 && !bit(witness.bits, v)) {
        value = {};
      }
      sum = sum + value;
    }
    return sum;
  }
};

DEVICE void store_row(RowVectors out, uint32_t row, const Fr32& a, const Fr32& b) {
  if (out.a != nullptr) out.a[row] = a.words;
  if (out.b != nullptr) out.b[row] = b.words;
  if (out.product != nullptr) out.product[row] = (a * b).words;
}

DEVICE groth16::RowTerms terms_of(MatrixView matrix, uint32_t row) {
  return {matrix.terms + matrix.row_starts[row], matrix.row_starts[row + 1] - matrix.row_starts[row]};
}

// Most rows have a zero factor, and then need not fetch the other.
DEVICE void store_cross(RowVectors out, const CopyView& view, uint32_t row) {
  const SectionView& section = view.section;
  const uint32_t at = section.first_row + view.copy * section.rows + row;
  Fr32 sum{};
  if (out.db != nullptr) {
    Fr32 a = view.evaluate(section.a, row);
    if (groth16::has_offset(terms_of(section.a, row), terms_of(section.b, row))) a = a - Fr32::one();
    if (!a.is_zero()) sum = a * Fr32{out.db[at]};
  }
  if (out.da != nullptr) {
    if (const Fr32 b = view.evaluate(section.b, row); !b.is_zero()) sum = sum + b * Fr32{out.da[at]};
  }
  out.cross[at] = sum.words;
}

template <bool kCross>
__global__ void __launch_bounds__(kBlockThreads)
    evaluate(const __grid_constant__ SectionView section, MaskView wide, WitnessView witness, RowVectors out) {
  const uint32_t first_copy = blockIdx.y * kGroupCopies;
  const uint32_t copies = min(kGroupCopies, section.copies - first_copy);
  const uint32_t row = thread_index() / copies;
  if (row >= section.rows) return;

  const CopyView view{section, first_copy + thread_index() % copies, wide, witness};
  if (kCross) return store_cross(out, view, row);
  const Fr32 a = out.a != nullptr || out.product != nullptr ? view.evaluate(section.a, row) : Fr32{};
  const Fr32 b = out.b != nullptr || out.product != nullptr ? view.evaluate(section.b, row) : Fr32{};
  store_row(out, section.first_row + view.copy * section.rows + row, a, b);
}

__global__ void pad(uint32_t first_row, RowVectors out) {
  const uint32_t row = first_row + thread_index();
  if (row >> out.log2 == 0) store_row(out, row, {}, {});
}

}  // namespace

void evaluate_rows(cudaStream_t stream, const SectionView& section, MaskView wide, WitnessView witness,
                   RowVectors out) {
  if (section.copies == 0) return;
  const uint64_t group_threads = uint64_t{section.rows} * std::min(kGroupCopies, section.copies);
  const dim3 blocks(ceil_div(group_threads, kBlockThreads), ceil_div(section.copies, kGroupCopies));
  if (out.cross != nullptr)
    return launch_grid<evaluate<true>>(blocks, kBlockThreads, stream, section, wide, witness, out);
  launch_grid<evaluate<false>>(blocks, kBlockThreads, stream, section, wide, witness, out);
}

void pad_rows(cudaStream_t stream, uint32_t first_row, RowVectors out) {
  if (out.cross != nullptr) return;
  launch<pad>((uint64_t{1} << out.log2) - first_row, stream, first_row, out);
}

}  // namespace filprove::cuda
