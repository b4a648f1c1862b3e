// Buffers of gigabytes. In pages of 4 KiB, touching one for the first time costs about a second of page faults a GiB.
#pragma once

#include <cstddef>
#include <memory>

namespace filprove {

// Asks for pages of 2 MiB, which most hosts give only on request, wherever a whole one fits in the range. A hint: the
// system may ignore it.
void prefer_huge_pages(void* start, size_t bytes);

// As std::make_unique_for_overwrite. No page is touched.
template <class T>
std::unique_ptr<T[]> make_huge_for_overwrite(size_t count) {
  auto buffer = std::make_unique_for_overwrite<T[]>(count);
  prefer_huge_pages(buffer.get(), count * sizeof(T));
  return buffer;
}

}  // namespace filprove
