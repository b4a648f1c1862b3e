#include "base/log.hpp"

#include <gtest/gtest.h>

namespace filprove::log {
namespace {

TEST(Log, EscapesWhatCouldForgeALineOrSteerATerminal) {
  EXPECT_EQ(escape("porep-1000-7 é 扇区 🙂"), "porep-1000-7 é 扇区 🙂");
  EXPECT_EQ(escape("a\nerror: b\r\x1b[2J\x7f"), R"(a\nerror: b\x0d\x1b[2J\x7f)");
  EXPECT_EQ(escape(std::string_view("\0", 1)), R"(\x00)");
  EXPECT_EQ(escape("\xc2\x9b"), R"(\xc2\x9b)");          // a control character beyond ASCII
  EXPECT_EQ(escape("\xe2\x80\xa8"), R"(\xe2\x80\xa8)");  // a line separator
  EXPECT_EQ(escape("\xc0\x8a"), R"(\xc0\x8a)");          // an overlong newline
  EXPECT_EQ(escape("\xed\xa0\x80"), R"(\xed\xa0\x80)");  // a surrogate
  EXPECT_EQ(escape("\xff\xe2\x82"), R"(\xff\xe2\x82)");  // a stray byte, and a cut character
}

TEST(Log, WritesOneLineInEachFormatFromItsLevelUp) {
  testing::internal::CaptureStderr();
  debug("hidden");
  warn("id {}", "a\n{b}");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "warning: id a\\n{b}\n");

  testing::internal::CaptureStderr();
  set_format(Format::json);
  error("id {}", "\"a\"\n");
  set_format(Format::terse);
  const std::string line = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(line.starts_with(R"({"time":"20)")) << line;
  EXPECT_EQ(line.substr(line.find("Z\"")), R"(Z","level":"error","message":"id \"a\"\\n"})"
                                           "\n");
}

TEST(Log, ReadsLevels) {
  EXPECT_EQ(parse_level("DEBUG"), Level::debug);
  EXPECT_EQ(parse_level("warning"), Level::warn);
  EXPECT_EQ(parse_level("loud"), std::nullopt);
}

}  // namespace
}  // namespace filprove::log
