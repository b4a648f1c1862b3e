#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cctype>

namespace filprove::log {
namespace {

constexpr std::array<std::string_view, 6> kNames{"trace", "debug", "info", "warn", "error", "off"};
constexpr std::array kLevels{spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                             spdlog::level::warn,  spdlog::level::err,   spdlog::level::off};
constexpr std::array kPatterns{"%l: %v", "%Y-%m-%dT%H:%M:%S.%eZ %l: %v",
                               R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":"%v"})"};

struct Log {
  Log() { use(Format::terse); }

  void use(Format chosen) {
    logger.set_pattern(kPatterns[size_t(chosen)], spdlog::pattern_time_type::utc);
    format = chosen;
  }

  spdlog::logger logger{"filprove", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::atomic<Format> format;
};

Log& the_log() {
  static Log instance;
  return instance;
}

// The length of the UTF-8 sequence that begins `text`, or 0 if it is malformed or steers a terminal.
size_t harmless_length(std::string_view text) {
  const auto lead = uint8_t(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;

  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const uint8_t next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<uint32_t, 5> kLeast{0, 0, 0xa0, 0x800, 0x10000};  // 0x80 to 0x9f are controls
  const bool valid = code >= kLeast[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return valid && !reorders ? length : 0;
}

// For text that escape() has made.
std::string quote_for_json(std::string_view text) {
  std::string quoted;
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted;
}

}  // namespace

std::optional<Level> parse_level(std::string_view name) {
  std::string lower;
  for (const unsigned char c : name) lower += char(std::tolower(c));
  if (lower == "warning") return Level::warn;
  const auto* const found = std::ranges::find(kNames, lower);
  if (found == kNames.end()) return {};
  return Level(found - kNames.begin());
}

void set_level(Level level) { the_log().logger.set_level(kLevels[size_t(level)]); }

void set_format(Format format) { the_log().use(format); }

std::string escape(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const size_t length = harmless_length(text);
    if (length != 0) {
      escaped += text.substr(0, length);
    } else {
      escaped += text[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", uint8_t(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

void vwrite(Level level, fmt::string_view format, fmt::format_args args) {
  Log& log = the_log();
  if (!log.logger.should_log(kLevels[size_t(level)])) return;
  const std::string line = escape(fmt::vformat(format, args));
  log.logger.log(kLevels[size_t(level)],
                 spdlog::string_view_t(log.format == Format::json ? quote_for_json(line) : line));
}

}  // namespace filprove::log
