// The scalars s = (a − o)∘Db + b∘Da of groth16/derived.hpp, in four transforms. Evaluating the rows a second time is
// quick, and spares the vectors of a and b.
#include "cuda/kernels/derivative.hpp"
#include "cuda/steps.hpp"

namespace filprove::cuda {
namespace {

class DerivedScalars {
 public:
  DerivedScalars(const Step& step, Arena arena)
      : step_(step),
        transforms_(step.key.methods.transforms),
        circuit_(step.key.circuit.host()),
        log2_(circuit_.domain_log2()),
        n_(1U << log2_),
        arena_(arena),
        x_(arena_.take<Scalar>(n_)) {}

  void with_two_vectors() {
    auto* y = arena_.take<Scalar>(n_);
    step_.evaluate_rows(arena_, {.log2 = log2_, .a = x_, .b = y});
    differentiate(x_);
    differentiate(y);
    step_.evaluate_rows(arena_, {.log2 = log2_, .cross = x_, .da = x_, .db = y});
  }

  void with_one_vector(ParkedVector& parked) const {
    step_.evaluate_rows(arena_, {.log2 = log2_, .a = x_});
    differentiate(x_);
    step_.evaluate_rows(arena_, {.log2 = log2_, .cross = x_, .da = x_});
    parked.store(step_.stream, x_);
    step_.evaluate_rows(arena_, {.log2 = log2_, .b = x_});
    differentiate(x_);
    step_.evaluate_rows(arena_, {.log2 = log2_, .cross = x_, .db = x_});
    const Scalar one = to_device(Fr::one());
    parked.for_pieces([&](uint32_t first, const Scalar* half, uint32_t count) {
      combine(step_.stream, x_ + first, one, half, one, count);
    });
  }

  void append_inputs() const {
    const auto inputs = std::as_bytes(step_.witnesses[0]->wide().first(circuit_.inputs()));
    if (step_.views.empty()) {
      step_.stream.finish();
      step_.bus.upload(x_ + circuit_.rows(), inputs);
    } else {
      step_.stream.copy(x_ + circuit_.rows(), step_.views[0].wide, inputs.size());
    }
  }

 private:
  // Each transform serves as the other, so that the values stay in the order of the rows. Evaluating them gives n times
  // coefficient −k in the place of value k.
  void differentiate(Scalar* vector) const {
    transforms_.evaluate(step_.stream, vector, log2_, Points::domain);
    multiply_by_degree(step_.stream, vector, log2_, to_device(Fr(2).pow_vartime(256) * Fr(n_).inverse()));
    transforms_.interpolate(step_.stream, vector, log2_, Points::domain);
    step_.stream.pace();
  }

  const Step& step_;
  const Transforms& transforms_;
  const r1cs::Circuit& circuit_;
  uint32_t log2_, n_;
  Arena arena_;
  Scalar* x_;
};

}  // namespace

void start_derived_scalars(const Step& step, Arena arena) {
  DerivedScalars scalars(step, arena);
  step.key.plan.parks ? scalars.with_one_vector(step.key.parked) : scalars.with_two_vectors();
  scalars.append_inputs();
}

}  // namespace filprove::cuda
