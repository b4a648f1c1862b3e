#include "base/log.hpp"

#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cctype>
#include <memory>
#include <mutex>
#include <semaphore>
#include <tuple>

#include "base/log_queue.hpp"

namespace filprove::log {
namespace {

constexpr std::array<std::string_view, 6> kNames{"trace", "debug", "info", "warn", "error", "off"};
constexpr std::array kLevels{spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                             spdlog::level::warn,  spdlog::level::err,   spdlog::level::off};
constexpr std::array kPatterns{"%l: %v", "%Y-%m-%dT%H:%M:%S.%eZ %l: %v",
                               R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":"%v"})"};

constexpr size_t kMostQueuedLines = 1024;
constexpr const char* kBare = "bare";  // the logger whose lines have no format

// Unlike spdlog's own sink it uses no FILE, whose lock a blocked writer would hold against exit().
class StandardError final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  std::counting_semaphore<> flushed{0};

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (const uint64_t all = dropped_lines(); all != reported_) {
      put({"", spdlog::level::warn,
           fmt::format("{} lines of the log were dropped, because standard error was not read", all - reported_)});
      reported_ = all;
    }
    put(message);
  }
  void flush_() override { flushed.release(); }

  void put(const spdlog::details::log_msg& message) const {
    spdlog::memory_buf_t line;
    if (message.logger_name == kBare) {
      line.append(message.payload);
    } else {
      formatter_->format(message, line);
    }
    for (std::string_view text(line.data(), line.size()); !text.empty();) {
      const ssize_t written = TEMP_FAILURE_RETRY(::write(STDERR_FILENO, text.data(), text.size()));
      if (written <= 0) return;
      text.remove_prefix(written);
    }
  }

  uint64_t reported_ = 0;
};

struct Log {
  Log() { use(Format::terse); }

  void use(Format chosen) {
    sink->set_formatter(
        std::make_unique<spdlog::pattern_formatter>(kPatterns[size_t(chosen)], spdlog::pattern_time_type::utc));
    format = chosen;
  }

  std::shared_ptr<StandardError> sink = std::make_shared<StandardError>();
  std::shared_ptr<spdlog::logger> lines = std::make_shared<spdlog::logger>("", sink);
  std::shared_ptr<spdlog::logger> bare = std::make_shared<spdlog::logger>(kBare, sink);
  std::shared_ptr<spdlog::details::thread_pool> queue;
  std::atomic<Format> format;
};

// Never destroyed, since its writer may still be blocked when the process ends.
Log& the_log() {
  static auto* const instance = new Log;
  return *instance;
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

void set_level(Level level) { the_log().lines->set_level(kLevels[size_t(level)]); }

void set_format(Format format) { the_log().use(format); }

void write_in_background() {
  Log& log = the_log();
  log.queue = std::make_shared<spdlog::details::thread_pool>(kMostQueuedLines, 1);
  for (std::shared_ptr<spdlog::logger>* logger : {&log.lines, &log.bare}) {
    const spdlog::level::level_enum level = (*logger)->level();
    *logger = std::make_shared<spdlog::async_logger>((*logger)->name(), log.sink, log.queue,
                                                     spdlog::async_overflow_policy::discard_new);
    (*logger)->set_level(level);
  }
}

uint64_t dropped_lines() { return the_log().queue ? the_log().queue->discard_counter() : 0; }

void flush() {
  the_log().lines->flush();
  std::ignore = the_log().sink->flushed.try_acquire_for(std::chrono::seconds(1));
}

void write_bare(std::string_view line) { the_log().bare->info("{}\n", line); }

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
  if (!log.lines->should_log(kLevels[size_t(level)])) return;
  const std::string line = escape(fmt::vformat(format, args));
  log.lines->log(kLevels[size_t(level)],
                 spdlog::string_view_t(log.format == Format::json ? quote_for_json(line) : line));
}

}  // namespace filprove::log
