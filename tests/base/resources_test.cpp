#include "base/resources.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/sizes.hpp"
#include "support/paths.hpp"

namespace filprove {
namespace {

CgroupLimits limits_of(const std::string& membership, const std::map<std::string, std::string>& files) {
  const test::TempDir root;
  const auto put = [](const std::filesystem::path& path, const std::string& contents) {
    std::filesystem::create_directories(path.parent_path());
    test::spill(path, contents);
  };
  put(root / "proc/self/cgroup", membership);
  for (const auto& [name, contents] : files) put(root / "sys/fs/cgroup" / name, contents);
  return CgroupLimits::read(root.path());
}

TEST(Cgroup, TheTightestAncestorCountsUnderV2) {
  const CgroupLimits limits =
      limits_of("0::/system.slice/a:b.service\n", {{"system.slice/memory.max", "8589934592\n"},
                                                   {"system.slice/cpu.max", "max 100000\n"},
                                                   {"system.slice/a:b.service/memory.max", "17179869184\n"},
                                                   {"system.slice/a:b.service/memory.high", "max\n"},
                                                   {"system.slice/a:b.service/cpu.max", "250000 100000\n"},
                                                   {"system.slice/other.service/memory.max", "1024\n"}});
  EXPECT_EQ(limits.memory_bytes, 8 * kGiB);
  EXPECT_EQ(limits.cores, 2.5);
}

TEST(Cgroup, AContainerSeesItsGroupAtTheTopUnderV1) {
  const CgroupLimits limits =
      limits_of("5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n", {{"memory/memory.limit_in_bytes", "1073741824\n"},
                                                                      {"cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
                                                                      {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(usable_memory(limits), kGiB);
  EXPECT_EQ(limits.cores, 0.5);
  EXPECT_EQ(usable_cores(limits), 1);
}

TEST(Cgroup, NoLimitLeavesTheWholeMachine) {
  const CgroupLimits limits =
      limits_of("5:memory:/\n3:cpu:/\n", {{"memory/memory.limit_in_bytes", "9223372036854771712"},
                                          {"cpu/cpu.cfs_quota_us", "-1\n"},
                                          {"cpu/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(limits.cores, std::nullopt);
  EXPECT_EQ(usable_memory(limits), usable_memory({}));
  EXPECT_GT(usable_memory({}), peak_resident_bytes());
  EXPECT_GT(peak_resident_bytes(), kMiB);
}

}  // namespace
}  // namespace filprove
