#include "base/huge_pages.hpp"

#include <fstream>
#include <sstream>

#include "base/sizes.hpp"
#include "support/paths.hpp"

namespace filprove {
namespace {

// Whether the mapping that holds `place` has the kernel's flag for MADV_HUGEPAGE.
bool is_advised(const void* place) {
  const auto address = reinterpret_cast<uintptr_t>(place);
  std::ifstream mappings("/proc/self/smaps");
  bool inside = false;
  for (std::string line; std::getline(mappings, line);) {
    if (inside && line.starts_with("VmFlags:")) return line.find(" hg") != std::string::npos;
    uintptr_t begin = 0, end = 0;
    char dash = 0;
    if (std::istringstream(line) >> std::hex >> begin >> dash >> end) inside = begin <= address && address < end;
  }
  return false;
}

TEST(HugePages, AreAskedForWhereWholeOnesFit) {
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) GTEST_SKIP() << "no transparent huge pages";
  constexpr size_t kBytes = 64 * kMiB;
  const auto small = make_huge_for_overwrite<char>(kMiB);
  EXPECT_FALSE(is_advised(&small[kMiB / 2]));
  const auto large = make_huge_for_overwrite<char>(kBytes);
  for (const size_t offset : {2 * kMiB, kBytes - 2 * kMiB - 1}) EXPECT_TRUE(is_advised(&large[offset])) << offset;
}

}  // namespace
}  // namespace filprove
