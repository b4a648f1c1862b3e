// From the same trapdoor, r and s, each backend must give the bytes that bellperson gave: the whole key, and the proof
// of a sealed sector, under the key's derived form too. Pick a backend with --gtest_filter='*Cpu/*' or 'Cuda/*'.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <tuple>

#include "base/hash.hpp"
#include "base/resources.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "derive/from_trapdoor.hpp"
#include "filecoin/task.hpp"
#include "groth16/key_file.hpp"
#include "groth16/prover.hpp"
#include "groth16/test_key.hpp"
#include "groth16/verifier.hpp"
#include "support/cases.hpp"
#include "support/paths.hpp"

namespace filprove::groth16 {
namespace {

using nlohmann::json;

json answer_for(const std::string& circuit) {
  const json all = json::parse(test::slurp(test::data_path("known-answers.json")));
  for (const json& answer : all.at("answers")) {
    if (answer.at("id") == circuit) return answer;
  }
  return {};
}

std::string blake2b_of(const File& file) {
  Hasher hasher = Hasher::blake2b512();
  Bytes piece;
  for (uint64_t done = 0; done < file.size(); done += piece.size()) {
    piece.resize(std::min(kMiB, file.size() - done));
    file.read_at(done, piece);
    hasher.update(piece);
  }
  return to_hex(hasher.finish());
}

enum class Device { cpu, cuda };

class KnownAnswers : public testing::TestWithParam<std::tuple<Device, std::string>> {
 protected:
  void SetUp() override {
    if (std::get<Device>(GetParam()) == Device::cpu) {
      backend_ = cpu::make_backend(pool_);
      return;
    }
    const cuda::Devices devices = cuda::find_devices();
    if (devices.usable.empty()) GTEST_SKIP() << "no GPU: " << devices.why_none;
    backend_ = cuda::make_backend(devices.usable.front().ordinal, pool_);
  }

  File make_key(const std::shared_ptr<const r1cs::Circuit>& circuit) {
    File file = File::in_memory("the key");
    const TestKey key(circuit, *backend_, pool_);
    write_key(file, *circuit, key.verifying_key(), key, pool_, {});
    return file;
  }

  ThreadPool pool_{usable_cores()};
  std::unique_ptr<Backend> backend_;
};

TEST_P(KnownAnswers, KeyAndProof) {
  const json answer = answer_for(std::get<std::string>(GetParam()));
  const auto task = filecoin::decode(test::case_request(answer.at("case")), pool_);
  const auto circuit = filecoin::circuit(task->circuit_id());

  File file = make_key(circuit);
  EXPECT_EQ(file.size(), answer.at("params").at("bytes").get<uint64_t>());
  EXPECT_EQ(blake2b_of(file), answer.at("params").at("blake2b512").get<std::string>());

  const auto key = std::make_shared<const KeyFile>(std::move(file), *circuit);
  const VerifyingKey& vk = key->verifying_key();
  EXPECT_EQ(vk.encode().size(), answer.at("vk").at("bytes").get<size_t>());
  EXPECT_EQ(vk.digest(), answer.at("vk").at("blake2b512").get<std::string>().substr(0, 32));
  EXPECT_TRUE(test_verifying_key(*circuit, pool_) == vk);

  r1cs::Witness witness(circuit->wide());
  task->witness(0, witness, pool_);
  const auto prove = [&](const KeySource& source) {
    const Plan plan = backend_->plan(*circuit, 1, {backend_->memory().free / 2, 4 * kGiB, false, source.form()});
    return prove_unchecked(*backend_, *backend_->load(source, circuit, plan, {}), vk, witness,
                           Blinding::fixed_for_tests(Fr::named("r"), Fr::named("s")));
  };
  const ProofBytes proof = prove(*key);
  EXPECT_EQ(to_hex(proof), answer.at("proofs").at(0).get<std::string>());
  EXPECT_EQ(verify(vk, task->public_inputs(0), proof), Verdict::valid);

  const test::TempDir dir;
  for (const Offsets offsets : std::set{Offsets::of_zero_bits, best_offsets(*circuit)}) {
    derive::derive_from_trapdoor(*key, circuit, dir / "derived", *backend_, pool_, {}, offsets);
    EXPECT_EQ(to_hex(prove(derive::DerivedKey(dir / "derived", key, *circuit, pool_))), to_hex(proof)) << int(offsets);
  }
}

auto on(Device device, const auto&... circuits) {
  return testing::Combine(testing::Values(device), testing::Values(circuits...));
}

std::string kind_of(const testing::TestParamInfo<KnownAnswers::ParamType>& info) {
  const auto& circuit = std::get<std::string>(info.param);
  return circuit.substr(0, circuit.find('-'));
}

INSTANTIATE_TEST_SUITE_P(Cpu, KnownAnswers, on(Device::cpu, "wpost-2k", "winning-2k"), kind_of);
INSTANTIATE_TEST_SUITE_P(SlowCpu, KnownAnswers, on(Device::cpu, "snap-2k", "porep-2k"), kind_of);
INSTANTIATE_TEST_SUITE_P(Cuda, KnownAnswers, on(Device::cuda, "wpost-2k", "winning-2k", "snap-2k", "porep-2k"),
                         kind_of);

}  // namespace
}  // namespace filprove::groth16
