// The one exception that filprove throws. Its message names the cause in words that a storage provider can act on.
#pragma once

#include <fmt/base.h>

#include <stdexcept>
#include <string>

namespace filprove {

enum class Fault {
  usage,      // a flag, argument or setting makes no sense
  input,      // a vanilla proof, proof or public value is damaged or inconsistent
  key,        // a key is absent, damaged, foreign or unofficial
  system,     // the operating system refused
  memory,     // the work does not fit in RAM or VRAM
  device,     // the GPU failed, or a proof failed its check
  cancelled,  // the caller no longer wants the result
  internal,   // a bug in filprove
};

class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

[[noreturn]] void vfail(Fault fault, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  vfail(fault, format.str, fmt::make_format_args(args...));
}

}  // namespace filprove
