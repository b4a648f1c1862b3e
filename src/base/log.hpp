// The log, on standard error. Any thread may write to it.
#pragma once

#include <fmt/base.h>

#include <optional>
#include <string>
#include <string_view>

namespace filprove::log {

enum class Level { trace, debug, info, warn, error, off };

// Takes those names and "warning", in any case.
std::optional<Level> parse_level(std::string_view name);

enum class Format {
  terse,  // "warning: text", for a command. The default
  text,   // with the time in UTC and the level
  json,   // one object a line: time, level, message
};

void set_level(Level level);  // info at first
void set_format(Format format);

// `text` as one line of valid UTF-8 that does nothing to a terminal: control characters, marks that reorder text and
// stray bytes become \n, \x1b and the like.
std::string escape(std::string_view text);

// Writes one line. All of it is escaped, so users' text may go in as it is.
void vwrite(Level level, fmt::string_view format, fmt::format_args args);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  vwrite(Level::debug, format.str, fmt::make_format_args(args...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  vwrite(Level::info, format.str, fmt::make_format_args(args...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  vwrite(Level::warn, format.str, fmt::make_format_args(args...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  vwrite(Level::error, format.str, fmt::make_format_args(args...));
}

}  // namespace filprove::log
