// At 32 GiB there is no known answer, but the two forms of a key must agree. It takes a GPU, and a folder with both:
//
//   filprove params generate ID --params DIR && filprove params derive ID --params DIR --test-keys --from-trapdoor
//   FILPROVE_FULL_SIZE_KEYS=DIR build/tests/known_answers_test --gtest_filter='*FullSize*'
#include <gtest/gtest.h>

#include <cstdlib>

#include "base/resources.hpp"
#include "cuda/backend.hpp"
#include "derive/derived_key.hpp"
#include "filecoin/synthetic.hpp"
#include "filecoin/task.hpp"
#include "groth16/prover.hpp"
#include "groth16/verifier.hpp"

namespace filprove::groth16 {
namespace {

using FullSize = testing::TestWithParam<std::string>;

TEST_P(FullSize, TheDerivedKeyGivesTheOfficialKeysBytes) {
  const cuda::Devices devices = cuda::find_devices();
  if (devices.usable.empty()) GTEST_SKIP() << "no GPU: " << devices.why_none;
  const auto id = filecoin::CircuitId::parse(GetParam());
  const char* folder = std::getenv("FILPROVE_FULL_SIZE_KEYS");
  const std::string stem = std::string(folder != nullptr ? folder : "") + "/" + id.file_stem();
  if (!std::filesystem::exists(stem + ".derived")) GTEST_SKIP() << "no derived key in FILPROVE_FULL_SIZE_KEYS";

  ThreadPool pool(usable_cores());
  const auto backend = cuda::make_backend(devices.usable.front().ordinal, pool);
  const auto circuit = filecoin::circuit(id);
  const auto official = std::make_shared<const KeyFile>(stem + ".params", *circuit);

  // A PoRep's sector is full, half empty and empty.
  std::vector<std::shared_ptr<const filecoin::Task>> tasks;
  for (const unsigned fill : circuit->has_usual_bits() ? std::vector{100U, 50U, 0U} : std::vector{100U}) {
    tasks.push_back(filecoin::decode(filecoin::synthetic_request(id, {.fill_percent = fill}, pool), pool));
  }
  const auto prove_all = [&](const KeySource& source) {
    const Plan plan = backend->plan(*circuit, 1, {backend->memory().free - kGiB, 5 * kGiB, true, source.form()});
    const auto key = backend->load(source, circuit, plan, {});
    std::vector<std::string> proofs;
    r1cs::Witness witness(circuit->wide());
    for (const auto& task : tasks) {
      const size_t last = task->partitions() - 1;
      task->witness(last, witness, pool);
      const ProofBytes proof = prove_unchecked(*backend, *key, official->verifying_key(), witness,
                                               Blinding::fixed_for_tests(Fr::named("r"), Fr::named("s")));
      EXPECT_EQ(verify(official->verifying_key(), task->public_inputs(last), proof), Verdict::valid);
      proofs.push_back(to_hex(proof));
    }
    return proofs;
  };
  EXPECT_EQ(prove_all(derive::DerivedKey(stem + ".derived", official, *circuit, pool)), prove_all(*official));
}

INSTANTIATE_TEST_SUITE_P(Cuda, FullSize, testing::Values("porep-32g", "snap-32g"),
                         [](const auto& test) { return test.param.substr(0, test.param.find('-')); });

}  // namespace
}  // namespace filprove::groth16
