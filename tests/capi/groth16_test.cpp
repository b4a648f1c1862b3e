// The Groth16 level of the C API, used well and badly. A leak fails the program as it exits.
#include <sanitizer/lsan_interface.h>

#include <bit>
#include <thread>

#include "calls.hpp"
#include "groth16/verifier.hpp"
#include "support/keyed_circuit.hpp"

namespace filprove::capi {
namespace {

const Fr kR = Fr::named("r"), kS = Fr::named("s");
const filprove_blinding kBlinding = std::bit_cast<filprove_blinding>(std::array{kR, kS});
const Fr kUnreduced = std::bit_cast<Fr>(Fr::Limbs{0, 0, 0, ~uint64_t{0}});

filprove_assignment view(const test::Assigned& assigned) {
  const auto scalars = [](const std::vector<Fr>& values) {
    return reinterpret_cast<const filprove_scalar*>(values.data());
  };
  const auto bitmap = [](const BitVector& bits) { return filprove_bitmap{bits.words().data(), bits.size()}; };
  return {scalars(assigned.a),
          scalars(assigned.b),
          scalars(assigned.c),
          assigned.a.size(),
          scalars(assigned.inputs),
          assigned.inputs.size(),
          scalars(assigned.aux),
          assigned.aux.size(),
          bitmap(assigned.outline.aux_in_a),
          bitmap(assigned.outline.inputs_in_b),
          bitmap(assigned.outline.aux_in_b)};
}

class Groth16Calls : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(ok(filprove_prover_open(std::array<const char*, 3>{"backend=cpu", "threads=2"}.data(), &prover)));
    ASSERT_TRUE(ok(filprove_key_open(prover, circuit.path.c_str(), &key)));
  }

  ~Groth16Calls() override {
    filprove_prover_close(prover);
    filprove_key_close(key);
  }

  filprove_error* prove(const filprove_assignment& given) {
    return filprove_groth16_prove(key, &given, 1, &kBlinding, proof.data());
  }

  filprove_error* reopen(const std::filesystem::path& path) {
    filprove_key_close(key);
    return filprove_key_open(prover, path.c_str(), &key);
  }

  filprove_pending* start() {
    filprove_pending* pending = nullptr;
    EXPECT_TRUE(ok(filprove_groth16_start(key, &assignment, 1, &pending)));
    return pending;
  }

  test::KeyedCircuit circuit;
  test::Assigned values = circuit.assigned();
  const filprove_assignment assignment = view(values);
  groth16::ProofBytes proof{};
  filprove_prover* prover = nullptr;
  filprove_key* key = nullptr;
};

#ifndef __SANITIZE_THREAD__
// Without it, the other tests' silence would mean nothing.
TEST_F(Groth16Calls, TheSanitizerSeesAPendingProofThatNobodyEnded) {
  uintptr_t hidden = 0;
  std::thread([&] { hidden = ~std::bit_cast<uintptr_t>(start()); }).join();
  testing::internal::CaptureStderr();
  const int leaks = __lsan_do_recoverable_leak_check();
  testing::internal::GetCapturedStderr();
  EXPECT_NE(leaks, 0);

  auto* pending = std::bit_cast<filprove_pending*>(~hidden);
  filprove_groth16_drop(&pending);
  EXPECT_EQ(__lsan_do_recoverable_leak_check(), 0);
}
#endif

TEST_F(Groth16Calls, ProveWithTheCallersBlindingOrAFreshOne) {
  values.outline.aux_in_a.words().back() |= uint64_t{1} << 63;  // past the end
  ASSERT_TRUE(ok(prove(assignment)));
  EXPECT_EQ(proof, circuit.proof(1, kR, kS));

  std::array<groth16::ProofBytes, 2> fresh{};
  ASSERT_TRUE(ok(filprove_groth16_prove(key, std::array{assignment, assignment}.data(), 2, nullptr,
                                        reinterpret_cast<uint8_t*>(fresh.data()))));
  EXPECT_NE(fresh[0], fresh[1]);
  for (const auto& each : fresh) {
    EXPECT_EQ(verify(circuit.toy.vk, std::span(values.inputs).subspan(1), each), groth16::Verdict::valid);
  }
}

TEST_F(Groth16Calls, APendingProofOutlivesAllElseAndEndsOnAnyThread) {
  filprove_pending* pending = start();
  filprove_key_close(std::exchange(key, nullptr));
  filprove_prover_close(std::exchange(prover, nullptr));
  values = circuit.assigned(2);
  std::thread([&] { EXPECT_TRUE(ok(filprove_groth16_finish(&pending, 1, &kBlinding, proof.data()))); }).join();
  EXPECT_EQ(pending, nullptr);
  EXPECT_EQ(proof, circuit.proof(1, kR, kS));
}

TEST_F(Groth16Calls, ADroppedOrMisusedPendingProofIsGone) {
  filprove_pending* pending = start();
  filprove_groth16_drop(&pending);
  filprove_groth16_drop(&pending);
  EXPECT_TRUE(misused(filprove_groth16_finish(&pending, 1, nullptr, proof.data()), "finished or dropped"));

  pending = start();
  EXPECT_TRUE(misused(filprove_groth16_finish(&pending, 2, nullptr, proof.data()), "started with 1"));
  EXPECT_EQ(pending, nullptr);
  pending = start();
  EXPECT_TRUE(misused(filprove_groth16_finish(&pending, 1, nullptr, nullptr), "proofs is NULL"));
  EXPECT_EQ(pending, nullptr);
}

TEST_F(Groth16Calls, NullPointers) {
  filprove_key* no_key = key;
  filprove_pending* pending = nullptr;
  EXPECT_TRUE(misused(filprove_prover_open(nullptr, nullptr), "prover is NULL"));
  EXPECT_TRUE(misused(filprove_key_open(nullptr, "key", &no_key), "prover is NULL"));
  EXPECT_EQ(no_key, nullptr);
  EXPECT_TRUE(misused(filprove_key_open(prover, nullptr, &no_key), "path is NULL"));
  EXPECT_TRUE(misused(filprove_key_open(prover, "key", nullptr), "key is NULL"));
  EXPECT_TRUE(misused(filprove_key_unload(nullptr), "key is NULL"));
  EXPECT_TRUE(misused(filprove_groth16_prove(nullptr, &assignment, 1, nullptr, proof.data()), "key is NULL"));
  EXPECT_TRUE(misused(filprove_groth16_prove(key, nullptr, 1, nullptr, proof.data()), "assignments is NULL"));
  EXPECT_TRUE(misused(filprove_groth16_prove(key, &assignment, 1, nullptr, nullptr), "proofs is NULL"));
  EXPECT_TRUE(misused(filprove_groth16_start(nullptr, &assignment, 1, &pending), "key is NULL"));
  EXPECT_TRUE(misused(filprove_groth16_start(key, &assignment, 1, nullptr), "pending is NULL"));
  EXPECT_TRUE(misused(filprove_groth16_finish(nullptr, 1, nullptr, proof.data()), "pending is NULL"));
  filprove_prover_close(nullptr), filprove_key_close(nullptr), filprove_groth16_drop(nullptr);

  using A = filprove_assignment;
  for (const auto list : {&A::a, &A::b, &A::c, &A::inputs, &A::aux}) {
    A bad = assignment;
    bad.*list = nullptr;
    EXPECT_TRUE(misused(prove(bad), "is NULL"));
  }
  for (const auto bitmap : {&A::aux_in_a, &A::inputs_in_b, &A::aux_in_b}) {
    A bad = assignment;
    (bad.*bitmap).words = nullptr;
    EXPECT_TRUE(misused(prove(bad), "is NULL"));
  }
}

TEST_F(Groth16Calls, WrongLengthsAreRefusedBeforeAnythingIsRead) {
  const auto with = [&](const auto& change) {
    filprove_assignment bad = assignment;
    change(bad);
    return prove(bad);
  };
  const auto foreign = [](filprove_error* error) { return refused(error, FILPROVE_ERROR_KEY, "another circuit"); };
  EXPECT_TRUE(misused(filprove_groth16_prove(key, &assignment, 0, nullptr, proof.data()), "at least one"));
  EXPECT_TRUE(misused(filprove_groth16_prove(key, &assignment, SIZE_MAX, nullptr, proof.data()), "the limit is"));
  EXPECT_TRUE(misused(with([](auto& a) { a.rows = 0; }), "too few"));
  EXPECT_TRUE(misused(with([](auto& a) { a.rows = SIZE_MAX; }), "the limit is"));
  EXPECT_TRUE(misused(with([](auto& a) { a.input_count = 0; }), "input_count is 0"));
  EXPECT_TRUE(misused(with([](auto& a) { ++a.input_count; }), "inputs_in_b has 6 bits for 7"));
  EXPECT_TRUE(misused(with([](auto& a) { --a.aux_in_b.bits; }), "aux_in_b has 169 bits for 170"));
  EXPECT_TRUE(foreign(with([](auto& a) { a.rows *= 2; })));
  EXPECT_TRUE(foreign(with([](auto& a) { a.input_count = a.inputs_in_b.bits = 100; })));
  EXPECT_TRUE(foreign(with([](auto& a) { a.aux_count = a.aux_in_a.bits = a.aux_in_b.bits = 1000; })));
  EXPECT_EQ(proof, groth16::ProofBytes{});
}

TEST_F(Groth16Calls, WrongValues) {
  const auto with = [&](const auto& change) {
    test::Assigned bad = values;
    change(bad);
    std::array<uint8_t, 2 * FILPROVE_PROOF_BYTES> proofs{};
    filprove_error* error =
        filprove_groth16_prove(key, std::array{assignment, view(bad)}.data(), 2, nullptr, proofs.data());
    EXPECT_EQ(proofs, decltype(proofs){});
    return error;
  };
  constexpr int32_t kInput = FILPROVE_ERROR_INPUT;
  EXPECT_TRUE(refused(with([](auto& v) { v.inputs[0] = Fr(2); }), kInput, "not the constant one"));
  EXPECT_TRUE(refused(with([](auto& v) { v.inputs[1] = kUnreduced; }), kInput, "modulus"));
  EXPECT_TRUE(refused(with([](auto& v) { v.aux[9] = kUnreduced; }), kInput, "aux variable 9"));
  EXPECT_TRUE(refused(with([](auto& v) { v.outline.aux_in_b.words()[0] ^= 1; }), kInput, "different circuits"));
  EXPECT_TRUE(refused(with([](auto& v) { v.a[7] = v.b[7] = Fr(3); }), kInput, "assignment 1 does not satisfy row 7"));

  const auto blinding = std::bit_cast<filprove_blinding>(std::array{kR, kUnreduced});
  EXPECT_TRUE(misused(filprove_groth16_prove(key, &assignment, 1, &blinding, proof.data()), "modulus"));

  values.inputs[1] += Fr::one();
  filprove_pending* pending = start();
  EXPECT_TRUE(refused(filprove_groth16_finish(&pending, 1, nullptr, proof.data()), FILPROVE_ERROR_DEVICE, "check"));
  EXPECT_EQ(proof, groth16::ProofBytes{});
}

TEST_F(Groth16Calls, TheKeyOfAnotherCircuit) {
  const test::KeyedCircuit larger({.copies = 4}), same_size({}, 2);
  ASSERT_TRUE(ok(reopen(larger.path)));
  EXPECT_TRUE(refused(prove(assignment), FILPROVE_ERROR_KEY, "it is for 7 inputs, 220 aux variables"));
  ASSERT_TRUE(ok(reopen(same_size.path)));
  EXPECT_TRUE(refused(prove(assignment), FILPROVE_ERROR_KEY, "another circuit, or is damaged: its list"));
}

TEST_F(Groth16Calls, AbsentCutAndDamagedKeys) {
  const std::filesystem::path path = circuit.dir / "bad.params";
  std::string bytes = test::slurp(circuit.path);
  EXPECT_TRUE(refused(reopen(path), FILPROVE_ERROR_KEY, "bad.params"));
  EXPECT_TRUE(refused(reopen(circuit.dir / "key.vk"), FILPROVE_ERROR_KEY, "only a verifying key"));
  for (const size_t size : {size_t{0}, size_t{100}, bytes.size() / 2, bytes.size() - 1}) {
    test::spill(path, bytes.substr(0, size));
    EXPECT_TRUE(refused(reopen(path), FILPROVE_ERROR_KEY, size == 0 ? "empty" : "cut short"));
  }
  bytes.back() ^= 1;
  test::spill(path, bytes);
  ASSERT_TRUE(ok(reopen(path)));
  EXPECT_TRUE(refused(prove(assignment), FILPROVE_ERROR_KEY, "not on the curve"));
}

TEST_F(Groth16Calls, Settings) {
  const auto reopen_with = [&](const char* setting) {
    filprove_prover_close(prover);
    return filprove_prover_open(std::array<const char*, 3>{"backend=cpu", setting}.data(), &prover);
  };
  for (const char* bad : {"", "threads", "threads=", "threads=-1", "backend=gpu", "devices=0,,1", "vram_budget=0",
                          "idle_release=soon", "params=/", "Threads=1", "kernels=fast"}) {
    EXPECT_TRUE(misused(reopen_with(bad), "cannot set")) << bad;
    EXPECT_EQ(prover, nullptr);
  }
  EXPECT_TRUE(ok(reopen_with("kernels=xyzz,plain")));
  ASSERT_TRUE(ok(reopen_with("memory_budget=1KiB")));
  ASSERT_TRUE(ok(reopen(circuit.path)));
  EXPECT_TRUE(refused(prove(assignment), FILPROVE_ERROR_MEMORY, "of RAM"));
}

}  // namespace
}  // namespace filprove::capi
