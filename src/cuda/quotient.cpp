// H for one witness, under an official key.
//
// a·b = c + h·(Xⁿ − 1), so a·b is c modulo Xⁿ − 1, and p = c − 2h modulo Xⁿ + 1. Hence h = (c − p)/2, in six
// transforms. Without room for a third vector, the wide rows are evaluated a second time for c. A caller that gives the
// rows gives c too, and all three cross the bus.
#include "cuda/kernels/reverse.hpp"
#include "cuda/witness_rows.hpp"

namespace filprove::cuda {

using groth16::List;

static_assert(groth16::kMaxGpuDomainLog2 <= Twiddles::kMaxLog2);

namespace {

class Quotient {
 public:
  Quotient(const Step& step, const groth16::RowValues* given, Scalar* h, Arena arena)
      : step_(step),
        given_(given),
        log2_(step.key.circuit.host().domain_log2()),
        n_(1U << log2_),
        x_(h),
        arena_(arena),
        c_factor_(to_device(Fr(2 * uint64_t{n_}).inverse())),
        p_factor_(to_device(-(Fr(2) * Fr(n_).pow_vartime(3)).inverse())) {
    if (given == nullptr) reverse_order(step.stream, rows_.emplace(step, arena_).codes(), log2_);
  }

  void in_vram() {
    auto* y = arena_.take<Scalar>(n_);
    Scalar* z = arena_.left() >= round_up(n_ * sizeof(Scalar), Arena::kAlignment) ? arena_.take<Scalar>(n_) : nullptr;
    evaluate(y, x_, z);
    run(y, Vector::a, {kFromDomain, Leg::evaluate(Points::coset)});
    run(x_, Vector::b, {kFromDomain, Leg::evaluate(Points::coset, {y}), kFromCoset});  // n³·p
    if (z == nullptr) evaluate(nullptr, nullptr, z = y);
    run(z, Vector::product, {kFromDomain});  // n·c
    combine(step_.stream, x_, p_factor_, z, c_factor_, n_);
  }

  void with_one_vector(ParkedVector& parked) {
    evaluate(x_, nullptr, nullptr);
    run(x_, Vector::a, {kFromDomain, Leg::evaluate(Points::coset)});
    parked.store(step_.stream, x_);
    evaluate(nullptr, x_, nullptr);
    run(x_, Vector::b, {kFromDomain, Leg::evaluate(Points::coset)});
    parked.for_pieces([&](uint32_t first, const Scalar* a, uint32_t count) {
      multiply_pointwise(step_.stream, x_ + first, a, count);
    });
    run(x_, {}, {kFromCoset});
    parked.store(step_.stream, x_);
    evaluate(nullptr, nullptr, x_);
    run(x_, Vector::product, {kFromDomain});
    parked.for_pieces([&](uint32_t first, const Scalar* p, uint32_t count) {
      combine(step_.stream, x_ + first, c_factor_, p, p_factor_, count);
    });
  }

 private:
  using Vector = DeviceCircuit::Vector;
  static constexpr Leg kFromDomain = Leg::interpolate(Points::domain), kFromCoset = Leg::interpolate(Points::coset);

  // In bit-reversed order.
  void evaluate(Scalar* a, Scalar* b, Scalar* product) const {
    if (rows_) return rows_->evaluate_wide({.log2 = log2_, .reversed = true, .a = a, .b = b, .product = product});
    upload(given_->a, a), upload(given_->b, b), upload(given_->c, product);
  }

  void upload(std::span<const Fr> values, Scalar* vector) const {
    if (vector == nullptr) return;
    step_.stream.finish();  // Earlier kernels use this memory.
    step_.bus.upload(vector, std::as_bytes(values));
    step_.stream.clear(vector + values.size(), (n_ - values.size()) * sizeof(Scalar));
    reverse_order(step_.stream, vector, log2_);
  }

  // `rows` names what evaluate() has put into the vector, if that is what it holds.
  void run(Scalar* vector, std::optional<Vector> rows, std::vector<Leg> legs) const {
    const SmallValues small = rows_ && rows ? rows_->small(*rows) : SmallValues{};
    step_.transform({vector, log2_, std::move(legs), small});
  }

  const Step& step_;
  const groth16::RowValues* given_;
  uint32_t log2_, n_;
  Scalar* x_;
  Arena arena_;
  Scalar c_factor_, p_factor_;
  std::optional<WitnessRows> rows_;
};

}  // namespace

Later<G1> start_sum_of_h(Step& step, const Scalar* scalars, SharedMask terms, const Needs& needs, Arena arena) {
  const uint64_t points = length(step.key.circuit.host(), List::h, step.key.plan.form);
  const Bases::Sweep sweep(step.key.bases, step.stream, arena.part(step.key.plan.buffer_bytes()), List::h, needs);
  Msm<1> msm(step.summing(), arena, std::array{scalars}, terms.rank(points), Repeats::unlikely);
  sweep.run([&](uint64_t first, uint32_t count, const void* chunk) {
    msm.add({.terms = terms}, first, count, static_cast<const StoredAffine<1>*>(chunk));
  });
  return [sums = msm.finish(step.results)] { return sums()[0]; };
}

Later<G1> start_official_quotient(Step step, const groth16::RowValues* given) {
  DeviceKey& key = step.key;
  Arena arena(key.arena.bytes());
  auto* h = arena.take<Scalar>(size_t{1} << key.circuit.host().domain_log2());
  Quotient quotient(step, given, h, arena);
  key.plan.parks ? quotient.with_one_vector(key.parked) : quotient.in_vram();
  return start_sum_of_h(step, h, {}, {{0, length(key.circuit.host(), List::h)}}, arena);
}

}  // namespace filprove::cuda
