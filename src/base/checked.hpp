// A build with FILPROVE_CHECKED stops at the first broken invariant.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace filprove {

#ifdef FILPROVE_CHECKED
inline constexpr bool kChecked = true;
#else
inline constexpr bool kChecked = false;
#endif

[[noreturn]] inline void abort_for(const char* invariant) {
  std::fprintf(stderr, "filprove: an invariant is broken: %s\n", invariant);
  std::abort();
}

}  // namespace filprove
