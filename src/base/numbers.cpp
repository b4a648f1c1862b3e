#include "base/numbers.hpp"

#include <charconv>

#include "base/error.hpp"

namespace filprove {

uint64_t parse_number(std::string_view text, uint64_t least, uint64_t most) {
  uint64_t number = 0;
  const auto [rest, status] = std::from_chars(text.begin(), text.end(), number);
  if (status != std::errc{} || rest != text.end() || number < least || number > most) {
    fail(Fault::usage, "\"{}\" is not a whole number from {} to {}", text, least, most);
  }
  return number;
}

}  // namespace filprove
