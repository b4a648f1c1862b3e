// H for one witness.
//
// a·b = c + h·(Xⁿ − 1), so a·b is c modulo Xⁿ − 1, and p = c − 2h modulo Xⁿ + 1. Hence h = (c − p)/2, in six
// transforms. Evaluating the rows a second time for c is quick, and spares a third vector. A caller that gives the
// rows gives c too, and all three cross the bus.
#include "cuda/kernels/derivative.hpp"
#include "cuda/steps.hpp"

namespace filprove::cuda {

using groth16::List;
using groth16::Windows;

static_assert(groth16::kMaxGpuDomainLog2 <= Twiddles::kMaxLog2);

namespace {

class Quotient {
 public:
  // It leaves h at the start of the arena.
  Quotient(const Step& step, const groth16::RowValues* given, Arena arena)
      : step_(step),
        transforms_(step.key.methods.transforms),
        given_(given),
        log2_(step.key.circuit.host().domain_log2()),
        n_(1U << log2_),
        arena_(arena),
        c_factor_(to_device(Fr(2 * uint64_t{n_}).inverse())),
        p_factor_(to_device(-(Fr(2) * Fr(n_).pow_vartime(3)).inverse())) {}

  void with_two_vectors() {
    auto *x = arena_.take<Scalar>(n_), *y = arena_.take<Scalar>(n_);
    rows({.log2 = log2_, .a = x, .b = y});
    move_to_coset(x);
    move_to_coset(y);
    multiply_pointwise(step_.stream, x, y, n_);
    to_coefficients(x, Points::coset);  // n³·p
    rows({.log2 = log2_, .product = y});
    to_coefficients(y, Points::domain);  // n·c
    combine(step_.stream, x, p_factor_, y, c_factor_, n_);
  }

  void with_one_vector(ParkedVector& parked) {
    auto* x = arena_.take<Scalar>(n_);
    rows({.log2 = log2_, .a = x});
    move_to_coset(x);
    parked.store(step_.stream, x);
    rows({.log2 = log2_, .b = x});
    move_to_coset(x);
    parked.for_pieces([&](uint32_t first, const Scalar* a, uint32_t count) {
      multiply_pointwise(step_.stream, x + first, a, count);
    });
    to_coefficients(x, Points::coset);
    parked.store(step_.stream, x);
    rows({.log2 = log2_, .product = x});
    to_coefficients(x, Points::domain);
    parked.for_pieces([&](uint32_t first, const Scalar* p, uint32_t count) {
      combine(step_.stream, x + first, c_factor_, p, p_factor_, count);
    });
  }

 private:
  // In bit-reversed order.
  void rows(RowVectors out) const {
    if (given_ == nullptr) {
      step_.evaluate_rows(arena_, out);
    } else {
      upload(given_->a, out.a);
      upload(given_->b, out.b);
      upload(given_->c, out.product);
    }
    for (Scalar* vector : {out.a, out.b, out.product}) {
      if (vector != nullptr) reverse_order(step_.stream, vector, log2_);
    }
  }

  void upload(std::span<const Fr> values, Scalar* vector) const {
    if (vector == nullptr) return;
    step_.stream.finish();  // Earlier kernels use this memory.
    step_.bus.upload(vector, std::as_bytes(values));
    step_.stream.clear(vector + values.size(), (n_ - values.size()) * sizeof(Scalar));
  }

  void to_coefficients(Scalar* vector, Points points) const {
    transforms_.interpolate(step_.stream, vector, log2_, points);
    step_.stream.pace();
  }

  void move_to_coset(Scalar* vector) const {
    to_coefficients(vector, Points::domain);
    transforms_.evaluate(step_.stream, vector, log2_, Points::coset);
  }

  const Step& step_;
  const Transforms& transforms_;
  const groth16::RowValues* given_;
  uint32_t log2_, n_;
  Arena arena_;
  Scalar c_factor_, p_factor_;
};

}  // namespace

Later<G1> start_quotient(Step step, const groth16::RowValues* given) {
  DeviceKey& key = step.key;
  Arena arena(key.arena.bytes());
  if (key.plan.form == groth16::Form::derived) {
    start_derived_scalars(step, arena);
  } else {
    Quotient quotient(step, given, arena);
    key.plan.parks ? quotient.with_one_vector(key.parked) : quotient.with_two_vectors();
  }

  const uint64_t points = length(key.circuit.host(), List::h, key.plan.form);
  const Scalar* h = arena.take<Scalar>(points);
  Accumulator accumulator(step.stream, arena, key.plan.sort_entries, key.methods.affine.get());
  const Windows::Costs costs = accumulator.costs(points, key.bases.count_chunks(List::h, 0, points));
  Msm<1> msm(accumulator, arena, Windows::best(points, key.plan.quotient_bucket_bytes / sizeof(StoredXyzz<1>), costs));
  key.bases.for_chunks(step.stream, arena, List::h, 0, points, [&](uint64_t first, uint32_t count, const void* chunk) {
    msm.add({h + first, nullptr, 0, count}, static_cast<const StoredAffine<1>*>(chunk));
  });
  return msm.finish(step.results);
}

}  // namespace filprove::cuda
