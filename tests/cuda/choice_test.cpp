// The setting that chooses among the kernels' methods, and the trial that settles the rest.
#include "gpu.hpp"

namespace filprove::cuda {
namespace {

TEST(KernelChoice, ReadsWhatUsersType) {
  for (const auto& [typed, meant] :
       std::vector<std::pair<const char*, const char*>>{{"auto", "auto"},
                                                        {"", "auto"},
                                                        {"plain", "plain"},
                                                        {"XYZZ,auto", "xyzz"},
                                                        {"xyzz,plain", "xyzz,plain"},
                                                        {" Tensor, affine\r", "affine,tensor"}}) {
    EXPECT_EQ(KernelChoice::parse(typed).text(), meant);
  }
  for (const char* typed : {"fast", "affine,xyzz", "tensor,tensor", "affine;tensor"}) {
    EXPECT_TRUE(test::fails([&] { KernelChoice::parse(typed); }, Fault::usage, {typed, "affine or xyzz"}));
  }
}

using Trial = Gpu;

TEST_F(Trial, IsNotNeededWhenTheSettingChoosesAll) {
  for (const char* setting : {"xyzz,plain", "affine,plain"}) {
    EXPECT_EQ(choose_kernels(ordinal, pool, KernelChoice::parse(setting)).text(), setting);
    EXPECT_EQ(make_backend(ordinal, pool, Urgency::normal, {}, KernelChoice::parse(setting))->kernels(), setting);
  }
}

TEST_F(Trial, SettlesWhatTheSettingLeavesOpenAndGivesItsMemoryBack) {
  const auto backend = make_backend(ordinal, pool, Urgency::urgent);
  const uint64_t free = backend->memory().free;
  const KernelChoice settled = choose_kernels(ordinal, pool, KernelChoice::parse("plain"));
  EXPECT_TRUE(settled.affine.has_value());
  EXPECT_EQ(settled.tensor, false);
  EXPECT_GT(backend->memory().free + 256 * kMiB, free);
}

using KernelTest = Gpu;

TEST_F(KernelTest, PassesOnASoundCard) {
  for (const char* setting : {"xyzz,plain", "affine,tensor"}) {
    EXPECT_NO_THROW(make_backend(ordinal, pool, Urgency::normal, {}, KernelChoice::parse(setting))->test_kernels());
  }
}

#ifdef FILPROVE_EMULATED
// Each names one kernel by its parameters.
constexpr const char* kInversionInG1 = "(filprove::cuda::Coordinate<1>*";
constexpr const char* kInversionInG2 = "(filprove::cuda::Coordinate<2>*";
constexpr const char* kTurnAtRoot = "Pass, unsigned int, const filprove::cuda::TwiddleMatrix*";

class BrokenKernel : public Gpu {
  void TearDown() override { broken_kernels.clear(); }
};

// The emulator's clock stands still, and a tie goes to the fast method. So only a wrong result keeps that out.
TEST_F(BrokenKernel, IsFoundByTheTrial) {
  for (const auto& [kernel, setting, blamed] :
       std::vector<std::array<const char*, 3>>{{"", "plain", ""},
                                               {kInversionInG1, "plain", "affine"},
                                               {kInversionInG2, "plain", "affine"},
                                               {kTurnAtRoot, "xyzz", "tensor"}}) {
    broken_kernels = kernel;
    const KernelChoice choice = choose_kernels(ordinal, pool, KernelChoice::parse(setting));
    EXPECT_EQ(choice.text(), *blamed == 0 ? "affine,plain" : "xyzz,plain") << kernel;
  }
}

TEST_F(BrokenKernel, FailsTheCardsTestUntilItKeepsToThePlainMethods) {
  const auto backend = make_backend(ordinal, pool, Urgency::normal, {}, KernelChoice::parse("affine,plain"));
  broken_kernels = kInversionInG2;
  EXPECT_TRUE(test::fails([&] { backend->test_kernels(); }, Fault::device, {"a sum in G2", "wrongly"}));
  backend->keep_to_plain_methods(true);
  EXPECT_NO_THROW(backend->test_kernels());
}
#endif

}  // namespace
}  // namespace filprove::cuda
