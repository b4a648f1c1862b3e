#pragma once

#include <charconv>
#include <ranges>
#include <string_view>
#include <vector>

namespace filprove::test {

inline constexpr std::string_view kMemoryBytes = "filprove_memory_bytes";

// The values of a metric's series in Prometheus's text, of those whose labels hold `label`, such as `use="keys"`.
inline std::vector<double> metric_values(std::string_view text, std::string_view metric, std::string_view label = "") {
  std::vector<double> values;
  for (const auto part : std::views::split(text, '\n')) {
    const std::string_view line(part.begin(), part.end());
    if (line.substr(0, line.find_first_of("{ ")) != metric || line.find(label) == std::string_view::npos) continue;
    std::from_chars(line.begin() + (line.rfind(' ') + 1), line.end(), values.emplace_back());
  }
  return values;
}

}  // namespace filprove::test
