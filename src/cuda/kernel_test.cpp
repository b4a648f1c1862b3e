// A step needs no key that belongs to its circuit, and no witness that satisfies it. So the key is known_points() over
// and over, and every result is a known multiple of the generator.
#include "cuda/kernel_test.hpp"

#include <random>

#include "base/error.hpp"
#include "cpu/derived_quotient.hpp"
#include "cpu/quotient.hpp"
#include "cuda/kernels/tensor_ntt.hpp"
#include "cuda/known_points.hpp"

namespace filprove::cuda {
namespace {

using groth16::List;
using r1cs::Column;

// Just enough for the tensor cores, but for a test of this test.
#ifdef FILPROVE_EMULATED
constexpr uint32_t kCopies = 5;
#else
constexpr uint32_t kCopies = (1U << kLeastTensorLog2) / 96;
#endif
constexpr uint32_t kBlockAux = 64, kWideAux = 24, kWitnesses = 2;

class MadeUpKey final : public groth16::KeySource {
 public:
  explicit MadeUpKey(std::optional<groth16::Offsets> offsets) : offsets_(offsets) {}

  static Fr logarithm(uint64_t index) { return Fr(1 + index % known_points<1>().size()); }

  std::string description() const override { return "the key of the kernels' test"; }
  std::optional<groth16::Offsets> offsets() const override { return offsets_; }
  void read(List list, uint64_t first, std::span<uint8_t> out) const override {
    list == List::b_g2 ? encode<2>(first, out) : encode<1>(first, out);
  }

 private:
  template <int D>
  static void encode(uint64_t index, std::span<uint8_t> out) {
    for (; !out.empty(); out = out.subspan(sizeof(StoredAffine<D>))) {
      known_points<D>()[index++ % known_points<D>().size()].encode(out.first<sizeof(StoredAffine<D>)>());
    }
  }

  std::optional<groth16::Offsets> offsets_;
};

// Row i is (1 + z_i)·z_(i+1). The first variables of a copy are wide, so it has rows of both kinds.
std::shared_ptr<const r1cs::Circuit> made_up_circuit() {
  auto block = std::make_shared<r1cs::Block>(1, 0, kBlockAux, BitVector(kBlockAux), std::vector{Fr::one()});
  for (uint32_t i = 0; i < kBlockAux; ++i) {
    if (i < kWideAux) block->wide_aux.set(i);
    block->a.terms.insert(block->a.terms.end(), {{Column::one(), 0}, {{Column::kAux, i}, 0}});
    block->b.terms.push_back({{Column::kAux, (i + 1) % kBlockAux}, 0});
    for (r1cs::Matrix* matrix : {&block->a, &block->b, &block->c}) matrix->row_starts.push_back(matrix->terms.size());
  }
  return std::make_shared<const r1cs::Circuit>(std::vector{r1cs::Section{block, kCopies, std::vector(kCopies, 0U)}});
}

// Some wide values repeat once, and one often enough to crowd its class.
r1cs::Witness made_up_witness(const r1cs::Circuit& circuit, std::mt19937_64& random) {
  r1cs::Witness witness(circuit.wide());
  const std::span<Fr> wide = witness.wide();
  for (size_t i = 0; i < wide.size(); ++i) {
    wide[i] = i % 4 == 0   ? Fr::one()
              : i % 8 == 3 ? wide[i - 1]
                           : Fr::from_limbs({random(), random(), random(), random()});
  }
  for (uint32_t v = 0; v < circuit.variables(); ++v) {
    if (!witness.wide_mask()[v] && random() % 2 == 0) witness.bits().set(v);
  }
  return witness;
}

template <class Point>
void expect(const Point& got, std::span<const Fr> scalars, std::string_view what) {
  Fr logarithm{};
  for (size_t i = 0; i < scalars.size(); ++i) logarithm += scalars[i] * MadeUpKey::logarithm(i);
  if (got != Point::generator() * logarithm) fail(Fault::device, "its kernels computed {} wrongly in a test", what);
}

std::vector<Fr> scalars_of(const r1cs::Circuit& circuit, List list, const r1cs::Witness& witness) {
  std::vector<Fr> scalars;
  for (uint32_t v = 0; v < circuit.variables(); ++v) {
    if (density(circuit, list)[v]) scalars.push_back(witness[v]);
  }
  return scalars;
}

}  // namespace

void test_steps(groth16::Backend& backend, const LoadForTest& load, ThreadPool& pool) {
  const std::shared_ptr<const r1cs::Circuit> circuit = made_up_circuit();
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): a card's test should be repeatable.
  const std::array<r1cs::Witness, kWitnesses> witnesses{made_up_witness(*circuit, random),
                                                        made_up_witness(*circuit, random)};
  const auto load_key = [&](const MadeUpKey& source) {
    return load(
        source, circuit,
        backend.plan(*circuit, kWitnesses, {.device_bytes = 128 * kMiB, .form = source.form(), .with_b1 = false}));
  };

  constexpr groth16::Offsets kOffsets = groth16::Offsets::of_zero_bits;
  const G1 derived_h = backend.quotient(*load_key(MadeUpKey(kOffsets)), witnesses[0]).get().value;
  expect(derived_h, cpu::derived_quotient(*circuit, kOffsets, witnesses[0], pool), "a derived key's quotient");

  const auto key = load_key(MadeUpKey({}));
  const G1 h = backend.quotient(*key, witnesses[0]).get().value;
  expect(h, cpu::quotient(cpu::evaluate_rows(*circuit, witnesses[0], pool), pool), "a quotient");
  const auto sums = backend.sums(*key, std::array{&witnesses[0], &witnesses[1]}, {0, circuit->variables()}).get().value;
  for (size_t w = 0; w < kWitnesses; ++w) {
    expect(sums[w].l, scalars_of(*circuit, List::l, witnesses[w]), "a sum in G1");
    expect(sums[w].a, scalars_of(*circuit, List::a, witnesses[w]), "a sum in G1");
    expect(sums[w].b2, scalars_of(*circuit, List::b_g2, witnesses[w]), "a sum in G2");
  }
}

}  // namespace filprove::cuda
