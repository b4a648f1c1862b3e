#include "groth16/verifier.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace filprove::groth16 {
namespace {

size_t bit_width(const Fr::Limbs& value) {
  for (size_t i = value.size(); i-- > 0;) {
    if (value[i] != 0) return 64 * i + std::bit_width(value[i]);
  }
  return 0;
}

// Σ scalar·point, in a time proportional to the longest scalar.
class Combination {
 public:
  void add(const G1Affine& point, const Fr::Limbs& scalar) {
    points_.push_back(&point.raw);
    scalars_.push_back(reinterpret_cast<const uint8_t*>(scalar.data()));
    bits_ = std::max(bits_, bit_width(scalar));
  }

  G1 sum() const {
    G1 result;
    if (bits_ == 0) return result;
    std::vector<limb_t> scratch(Group1::scratch_bytes(points_.size()) / sizeof(limb_t));
    Group1::pippenger(&result.raw, points_.data(), points_.size(), scalars_.data(), bits_, scratch.data());
    return result;
  }

 private:
  std::vector<const Group1::RawAffine*> points_;
  std::vector<const uint8_t*> scalars_;
  size_t bits_ = 0;
};

// Most inputs are positions in a tree, of 31 bits or less, so the short ones are summed apart.
G1 combine(std::span<const G1Affine> points, std::span<const Fr> inputs) {
  std::vector<Fr::Limbs> x(inputs.size());
  Combination short_inputs, long_inputs;
  for (size_t j = 0; j < inputs.size(); ++j) {
    x[j] = inputs[j].limbs();
    (bit_width(x[j]) <= 64 ? short_inputs : long_inputs).add(points[j], x[j]);
  }
  return short_inputs.sum() + long_inputs.sum();
}

// Σ x_j·ic[j]
G1 combine_inputs(const VerifyingKey& key, std::span<const Fr> inputs, ThreadPool* pool) {
  constexpr size_t kPart = 2048;
  const std::span<const G1Affine> points = std::span(key.ic).subspan(1);
  if (pool == nullptr) return G1(key.ic[0]) + combine(points, inputs);
  std::vector<G1> parts(ceil_div(inputs.size(), kPart));
  pool->for_ranges(inputs.size(), kPart, [&](size_t begin, size_t end) {
    parts[begin / kPart] = combine(points.subspan(begin), inputs.subspan(begin, end - begin));
  });
  return std::accumulate(parts.begin(), parts.end(), G1(key.ic[0]));
}

}  // namespace

Verdict verify(const VerifyingKey& key, std::span<const Fr> inputs, ProofView proof, ThreadPool* pool) {
  if (inputs.size() + 1 != key.ic.size()) {
    fail(Fault::key, "the verifying key is for another circuit: it takes {} public inputs, not {}", key.ic.size() - 1,
         inputs.size());
  }
  const std::optional<Proof> points = Proof::decode(proof);
  if (!points) return Verdict::malformed;
  const std::array<std::pair<G1Affine, G2Affine>, 4> pairs{{
      {(-G1(points->a)).affine(), points->b},
      {key.alpha_g1, key.beta_g2},
      {combine_inputs(key, inputs, pool).affine(), key.gamma_g2},
      {points->c, key.delta_g2},
  }};
  return pairing_product_is_one(pairs) ? Verdict::valid : Verdict::invalid;
}

}  // namespace filprove::groth16
