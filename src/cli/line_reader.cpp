#include "cli/line_reader.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace filprove::cli {
namespace {

std::string_view last_bytes(std::string_view text) {
  return text.substr(text.size() - std::min(text.size(), Line::kEndBytes));
}

// False if there is no memory for it.
bool try_to_append(Bytes& bytes, std::string_view piece) {
  try {
    bytes.insert(bytes.end(), as_bytes(piece).begin(), as_bytes(piece).end());
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

std::optional<Line> LineReader::next() {
  Line line;
  uint64_t size = 0;
  bool is_kept = true, is_whole = false;
  while (!is_whole && (!unread_.empty() || refill())) {
    const std::string_view piece = unread_.substr(0, unread_.find('\n'));
    is_whole = piece.size() < unread_.size();
    unread_.remove_prefix(piece.size() + (is_whole ? 1 : 0));

    size += piece.size();
    line.head += piece.substr(0, Line::kEndBytes - line.head.size());
    line.tail = std::string(last_bytes(line.tail.append(last_bytes(piece))));
    is_kept = is_kept && size <= limit_ && try_to_append(line.bytes, piece);
    if (!is_kept) line.bytes = Bytes();
  }
  if (size == 0 && !is_whole) return {};
  if (size > limit_) {
    line.why_dropped = fmt::format("its line has {} bytes, and the limit is {}", size, format_size(limit_));
  } else if (!is_kept) {
    line.why_dropped = fmt::format("its line of {} does not fit in this machine's memory", format_size(size));
  }
  return line;
}

bool LineReader::refill() {
  const ssize_t size = TEMP_FAILURE_RETRY(::read(descriptor_, buffer_.data(), buffer_.size()));
  if (size < 0) fail(Fault::system, "cannot read a line: {}", std::generic_category().message(errno));
  unread_ = {buffer_.data(), size_t(size)};
  return size != 0;
}

}  // namespace filprove::cli
