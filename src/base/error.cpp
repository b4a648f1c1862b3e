#include "base/error.hpp"

#include <fmt/format.h>

namespace filprove {

void vfail(Fault fault, fmt::string_view format, fmt::format_args args) {
  throw Error(fault, fmt::vformat(format, args));
}

}  // namespace filprove
