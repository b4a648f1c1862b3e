#include "base/sizes.hpp"

#include <fmt/format.h>

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

namespace filprove {

std::string format_size(uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  while (unit + 1 < kUnits.size() && bytes >> (10 * (unit + 1)) != 0) ++unit;
  const uint64_t scale = uint64_t{1} << (10 * unit);
  return fmt::format("{:.{}f} {}", double(bytes) / double(scale), bytes % scale == 0 ? 0 : 1, kUnits[unit]);
}

std::optional<uint64_t> parse_size(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t");
  if (start == std::string_view::npos || std::isdigit(static_cast<unsigned char>(text[start])) == 0) return {};

  double number = 0;
  const auto [rest, status] = std::from_chars(text.begin() + start, text.end(), number, std::chars_format::fixed);
  if (status != std::errc{}) return {};

  std::string unit;
  for (const unsigned char c : std::string_view(rest, text.end())) {
    if (std::isblank(c) == 0) unit += char(std::tolower(c));
  }
  if (unit.empty() || unit == "b") {
    if (number != std::floor(number)) return {};
  } else {
    const size_t prefix = std::string_view("kmgt").find(unit[0]);
    const std::string suffix = unit.substr(1);
    const bool binary = suffix.empty() || suffix == "i" || suffix == "ib";
    if (prefix == std::string_view::npos || (!binary && suffix != "b")) return {};
    number *= std::pow(binary ? 1024.0 : 1000.0, double(prefix + 1));
  }
  if (number >= 0x1p63) return {};
  return uint64_t(std::round(number));
}

}  // namespace filprove
