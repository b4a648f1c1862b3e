#include "base/huge_pages.hpp"

#include <sys/mman.h>

#include "base/sizes.hpp"

namespace filprove {

void prefer_huge_pages(void* start, size_t bytes) {
  constexpr size_t kHugePage = 2 * kMiB;
  if (std::align(kHugePage, kHugePage, start, bytes) == nullptr) return;
  madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
}

}  // namespace filprove
