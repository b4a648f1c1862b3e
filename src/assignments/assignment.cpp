#include "assignments/assignment.hpp"

#include <algorithm>
#include <atomic>

#include "base/error.hpp"

namespace filprove::assignments {
namespace {

constexpr size_t kGrain = 1 << 16;  // values for one task; a multiple of 64, so that no two tasks share a word

BitVector first_bits(std::span<const uint64_t> words, size_t size) {
  BitVector bits(size);
  std::copy_n(words.begin(), bits.words().size(), bits.words().begin());
  if (size % 64 != 0) bits.words().back() &= (uint64_t{1} << size % 64) - 1;
  return bits;
}

r1cs::Outline outline_of(const Assignment& assignment) {
  return {uint32_t(assignment.rows.a.size()), first_bits(assignment.inputs_in_b, assignment.inputs.size()),
          first_bits(assignment.aux_in_a, assignment.aux.size()),
          first_bits(assignment.aux_in_b, assignment.aux.size())};
}

// Which of the next 64 values, or fewer at the end, are one, and which are more than a bit. Bits are random, so it
// takes no branch on them.
struct Classes {
  Classes(std::span<const Fr> values, size_t first) {
    const Fr one = Fr::one();
    for (size_t i = 0; i < std::min<size_t>(64, values.size() - first); ++i) {
      ones |= uint64_t{values[first + i] == one} << i;
      wide |= uint64_t{!values[first + i].is_zero()} << i;
    }
    wide &= ~ones;
  }

  uint64_t ones = 0, wide = 0;
};

}  // namespace

bool is_reduced(const Fr& value) { return blst_scalar_fr_check(reinterpret_cast<const blst_scalar*>(&value.raw())); }

r1cs::Outline outline_of(Batch batch) {
  r1cs::Outline outline = outline_of(batch.front());
  for (size_t k = 0; k < batch.size(); ++k) {
    if (batch[k].inputs.front() != Fr::one()) {
      fail(Fault::input, "the first input of assignment {} is not the constant one, in Montgomery form", k);
    }
    if (!std::ranges::all_of(batch[k].inputs, is_reduced)) {
      fail(Fault::input, "an input of assignment {} is not below the field's modulus", k);
    }
    if (k != 0 && outline_of(batch[k]) != outline) {
      fail(Fault::input, "assignments 0 and {} are of different circuits: their rows or their bitmaps differ", k);
    }
  }
  return outline;
}

void mark_wide(Batch batch, BitVector& wide_aux, ThreadPool& pool) {
  pool.for_ranges(wide_aux.size(), kGrain, [&](size_t begin, size_t end) {
    for (const Assignment& assignment : batch) {
      for (size_t i = begin; i < end; i += 64) wide_aux.words()[i / 64] |= Classes(assignment.aux, i).wide;
    }
  });
}

bool split(const Assignment& assignment, r1cs::Witness& witness, ThreadPool& pool) {
  const Mask& mask = witness.wide_mask();
  const size_t inputs = assignment.inputs.size();
  witness.reset();
  std::ranges::copy(assignment.inputs, witness.wide().begin());

  // It goes by the words of z, the first of which begin with inputs.
  std::atomic<bool> fits = true;
  pool.for_ranges(mask.size(), kGrain, [&](size_t begin, size_t end) {
    for (size_t v = std::max(begin, inputs); v < end; v += 64 - v % 64) {
      const Classes found(assignment.aux, v - inputs);
      const uint64_t masked = mask.words()[v / 64];
      if ((found.wide << v % 64 & ~masked) != 0) fits = false;
      witness.bits().words()[v / 64] = found.ones << v % 64 & ~masked;

      size_t rank = mask.rank(v);
      for (uint64_t left = masked >> v % 64; left != 0; left &= left - 1) {
        const size_t index = v - inputs + std::countr_zero(left);
        if (!is_reduced(assignment.aux[index])) {
          fail(Fault::input, "aux variable {} is not below the field's modulus", index);
        }
        witness.wide()[rank++] = assignment.aux[index];
      }
    }
  });
  return fits;
}

void require_satisfied(Batch batch, size_t k, ThreadPool& pool) {
  const groth16::RowValues& rows = batch[k].rows;
  pool.for_ranges(rows.a.size(), kGrain, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (is_reduced(rows.a[i]) && is_reduced(rows.b[i]) && rows.a[i] * rows.b[i] == rows.c[i]) continue;
      fail(Fault::input, "assignment {} does not satisfy row {} of its circuit", k, i);
    }
  });
}

}  // namespace filprove::assignments
