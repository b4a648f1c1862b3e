// H for one witness, under a derived key: the scalars s of groth16/derived.hpp in four transforms, and an MSM of those
// that are not zero. The rows alone tell which those are, so the host learns it while the transforms run.
#include "cuda/witness_rows.hpp"

namespace filprove::cuda {
namespace {

// It leaves n·s in its first vector, where a row has a scalar.
class DerivedScalars {
 public:
  DerivedScalars(const Step& step, Scalar* x, uint64_t* marks, Arena arena)
      : step_(step),
        circuit_(step.key.circuit.host()),
        log2_(circuit_.domain_log2()),
        x_(x),
        marks_(marks),
        arena_(arena),
        rows_(step, arena_) {}

  void in_vram() {
    auto* y = arena_.take<Scalar>(size_t{1} << log2_);
    evaluate_and_mark(x_, y);
    differentiate(x_, Vector::a);
    differentiate(y, Vector::b);
    rows_.cross({x_, x_, y});
  }

  void with_one_vector(ParkedVector& parked) {
    evaluate_and_mark(x_, nullptr);
    differentiate(x_, Vector::a);
    rows_.cross({x_, x_, nullptr});
    parked.store(step_.stream, x_);
    rows_.evaluate_wide({.log2 = log2_, .b = x_});
    differentiate(x_, Vector::b);
    rows_.cross({x_, nullptr, x_});
    const Scalar one = to_device(Fr::one());
    parked.for_pieces([&](uint32_t first, const Scalar* half, uint32_t count) {
      combine(step_.stream, x_ + first, one, half, one, count);
    });
  }

  void append_inputs() const {
    Scalar* inputs = x_ + circuit_.rows();
    step_.stream.copy(inputs, rows_.inputs(), circuit_.inputs() * sizeof(Scalar));
    combine(step_.stream, inputs, to_device(Fr(uint64_t{1} << log2_)), inputs, {}, circuit_.inputs());
  }

  // Sleeps until the rows have been evaluated.
  Mask places_with_scalars() const {
    BitVector marks(places());
    marked_.wait();
    std::copy_n(step_.key.marks->as<uint64_t>(), marks.words().size(), marks.words().begin());
    return Mask(std::move(marks));
  }

 private:
  using Vector = DeviceCircuit::Vector;

  uint32_t places() const { return circuit_.rows() + circuit_.inputs(); }

  void evaluate_and_mark(Scalar* a, Scalar* b) {
    rows_.evaluate_wide({.log2 = log2_, .a = a, .b = b, .codes = rows_.codes()});
    mark_scalars(step_.stream, rows_.codes(), circuit_.rows(), places(), marks_);
    step_.bus.copy(step_.stream, step_.key.marks->as<void>(), marks_, ceil_div(places(), 64) * sizeof *marks_);
    marked_.record(step_.stream);
  }

  // Each transform serves as the other, so that the values stay in the order of the rows. Evaluating them gives n times
  // coefficient −k in the place of value k.
  void differentiate(Scalar* vector, Vector rows) const {
    const std::vector legs{Leg::evaluate(Points::domain, {.degree = true}), Leg::interpolate(Points::domain)};
    step_.transform({vector, log2_, legs, rows_.small(rows)});
  }

  const Step& step_;
  const r1cs::Circuit& circuit_;
  uint32_t log2_;
  Scalar* x_;
  uint64_t* marks_;
  Arena arena_;
  WitnessRows rows_;
  Event marked_;
};

}  // namespace

Later<G1> start_derived_quotient(Step step) {
  DeviceKey& key = step.key;
  const uint64_t n = uint64_t{1} << key.circuit.host().domain_log2();
  const uint64_t places = length(key.circuit.host(), groth16::List::h, groth16::Form::derived);
  Arena arena(key.arena.bytes());
  auto* s = arena.take<Scalar>(std::max(n, places));
  auto* marks = arena.take<uint64_t>(ceil_div(places, 64));
  auto* ranks = arena.take<uint32_t>(ceil_div(places, 64) + 1);

  DerivedScalars scalars(step, s, marks, arena);
  key.plan.parks ? scalars.with_one_vector(key.parked) : scalars.in_vram();
  scalars.append_inputs();

  const Mask terms = scalars.places_with_scalars();
  step.bus.upload(ranks, std::as_bytes(terms.word_ranks()));
  const Needs needs = needs_of(0, places, [words = terms.words()](size_t word) { return words[word] != 0; });
  const Later<G1> sum = start_sum_of_h(step, s, {&terms, {marks, ranks}}, needs, arena);
  return [sum, n] { return sum() * Fr(n).inverse(); };
}

}  // namespace filprove::cuda
