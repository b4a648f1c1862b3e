// Reads lines of up to a limit from a pipe, and survives those that pass it or do not fit in memory.
#pragma once

#include <optional>
#include <string>

#include "base/bytes.hpp"

namespace filprove::cli {

struct Line {
  static constexpr size_t kEndBytes = 256;

  Bytes bytes;  // without the line break; empty if it was dropped
  std::optional<std::string> why_dropped;
  std::string head, tail;  // its first and last kEndBytes, in either case
};

class LineReader {
 public:
  LineReader(int descriptor, uint64_t limit) : descriptor_(descriptor), limit_(limit) {}

  // Empty at the end of the input. A read that fails is a Fault::system.
  std::optional<Line> next();

 private:
  bool refill();  // false at the end of the input

  const int descriptor_;
  const uint64_t limit_;
  std::string buffer_ = std::string(64 * 1024, '\0');
  std::string_view unread_;
};

}  // namespace filprove::cli
