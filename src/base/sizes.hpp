// Counts of bytes, as people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace filprove {

inline constexpr uint64_t kKiB = uint64_t{1} << 10;
inline constexpr uint64_t kMiB = uint64_t{1} << 20;
inline constexpr uint64_t kGiB = uint64_t{1} << 30;
inline constexpr uint64_t kTiB = uint64_t{1} << 40;

constexpr uint64_t ceil_div(uint64_t a, uint64_t b) { return (a + b - 1) / b; }
constexpr uint64_t round_up(uint64_t a, uint64_t multiple) { return ceil_div(a, multiple) * multiple; }

// "512 B", "2 KiB", "44.1 GiB".
std::string format_size(uint64_t bytes);

// Reads "2048", "1.5GiB", "1 TiB", "256G" or "500 MB", in any case. KB to TB are powers of 1000; the bare letters
// are powers of 1024, as in systemd. Empty if `text` is anything else, or 2^63 or more.
std::optional<uint64_t> parse_size(std::string_view text);

}  // namespace filprove
