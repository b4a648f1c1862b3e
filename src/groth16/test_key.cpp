#include "groth16/test_key.hpp"

#include <utility>

#include "groth16/key_scalars.hpp"

namespace filprove::groth16 {
namespace {

VerifyingKey make_verifying_key(std::span<const Fr> input_scalars, ThreadPool& pool) {
  const auto in_g1 = [](const Fr& scalar) { return (G1::generator() * scalar).affine(); };
  const auto in_g2 = [](const Fr& scalar) { return (G2::generator() * scalar).affine(); };
  const Trapdoor trapdoor;
  VerifyingKey key{
      .alpha_g1 = in_g1(trapdoor.alpha),
      .beta_g1 = in_g1(trapdoor.beta),
      .beta_g2 = in_g2(trapdoor.beta),
      .gamma_g2 = in_g2(trapdoor.gamma),
      .delta_g1 = in_g1(trapdoor.delta),
      .delta_g2 = in_g2(trapdoor.delta),
      .ic = std::vector<G1Affine>(input_scalars.size()),
  };
  pool.for_each(key.ic.size(), [&](size_t j) { key.ic[j] = in_g1(input_scalars[j]); });
  return key;
}

}  // namespace

TestKey::TestKey(std::shared_ptr<const r1cs::Circuit> circuit, Backend& backend, ThreadPool& pool)
    : backend_(backend),
      scalars_(std::make_unique<KeyScalars>(std::move(circuit), pool)),
      verifying_key_(make_verifying_key(scalars_->inputs(), pool)) {}

TestKey::~TestKey() = default;

uint64_t TestKey::host_bytes(const r1cs::Circuit& circuit) { return KeyScalars::host_bytes(circuit); }

void TestKey::read(List list, uint64_t first, std::span<uint8_t> out) const {
  const size_t count = out.size() / point_bytes(list);
  const auto scalars = std::make_unique_for_overwrite<Fr[]>(count);
  scalars_->read(list, first, {scalars.get(), count});
  backend_.multiply_generator(list, {scalars.get(), count}, out);
}

VerifyingKey test_verifying_key(const r1cs::Circuit& circuit, ThreadPool& pool) {
  return make_verifying_key(input_scalars(circuit, sum_shared_columns(circuit, {}, pool)), pool);
}

}  // namespace filprove::groth16
