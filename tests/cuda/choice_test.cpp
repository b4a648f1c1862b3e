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
  if (kEmulated) GTEST_SKIP() << "no GPU: the emulator would need hours";
  const auto backend = make_backend(ordinal, pool, Urgency::urgent);
  const uint64_t free = backend->memory().free;
  const KernelChoice settled = choose_kernels(ordinal, pool, KernelChoice::parse("plain"));
  EXPECT_TRUE(settled.affine.has_value());
  EXPECT_EQ(settled.tensor, false);
  EXPECT_GT(backend->memory().free + 256 * kMiB, free);
}

}  // namespace
}  // namespace filprove::cuda
