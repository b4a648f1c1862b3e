// Input past a limit is refused by name, and not for want of memory.
#include "base/sizes.hpp"
#include "program.hpp"
#include "support/paths.hpp"

namespace filprove::test {
namespace {

class Limits : public testing::Test {
 protected:
  static constexpr uint64_t kCap = 256 * kMiB;

  static Ran verify(const Words& words, const std::string& proof = "/dev/null") {
    return filprove_within(kCap, Words{"verify"} + words + Words{"--proof", proof, "--threads", "2"});
  }

  Ran verify_c1(const std::string& contents) const {
    spill(input, contents);
    return verify({"porep", input, "--miner", "1", "--sector", "1"});
  }

  Ran serve(const std::string& config) const {
    return filprove_within(kCap, {"serve", "--config", config, "--listen", dir / "socket", "--backend", "cpu"});
  }

  const TempDir dir;
  const std::string input = dir / "input";
  const Words post{"--size", "2KiB", "--randomness", std::string(64, '0')};
};

TEST_F(Limits, AHugeFileIsRefusedUnread) {
  spill(input, "");
  std::filesystem::resize_file(input, 8 * kGiB);
  EXPECT_TRUE(exits(verify({"porep", input, "--miner", "1"}), 1, {input, "1 GiB"}));
  EXPECT_TRUE(exits(verify(Words{"window-post", input} + post), 1, {input, "1 GiB"}));
  EXPECT_TRUE(exits(filprove_within(kCap, {"replay", input}), 1, {input}));
  EXPECT_TRUE(exits(serve(input), 2, {input, "1 MiB"}));
}

TEST_F(Limits, AnEndlessProofOrConfigIsRefused) {
  EXPECT_TRUE(exits(verify(Words{"window-post", input} + post, "/dev/zero"), 1, {"/dev/zero"}));
  EXPECT_TRUE(exits(serve("/dev/zero"), 2, {"/dev/zero", "1 MiB"}));
}

TEST_F(Limits, DeepOrWideJsonIsRefused) {
  const size_t many = 4 * kMiB;
  EXPECT_TRUE(exits(verify_c1(R"({"comm_r":)" + std::string(many, '[') + std::string(many, ']') + "}"), 1, {"64"}));
  std::string zeros;
  while (zeros.size() < 17 * kMiB) zeros += "0,0,0,0,0,0,0,0,";
  EXPECT_TRUE(exits(verify_c1(R"({"comm_r":[)" + zeros + "0]}"), 1, {"C1", "16 MiB"}));
}

TEST_F(Limits, ADeepOrLongListOrTaskIsRefused) {
  const auto verify_list = [&](const std::string& contents) {
    spill(input, contents);
    return verify(Words{"window-post", input} + post);
  };
  const std::string deep = std::string(4 * kMiB, '[') + std::string(4 * kMiB, ']');
  EXPECT_TRUE(exits(verify_list(deep), 1, {input, "64 deep"}));
  EXPECT_TRUE(exits(verify_c1(R"({"task":{"c1out":{},"prover_id":)" + deep + "}}"), 1, {input, "64 deep"}));
  std::string empties;
  while (empties.size() < 16 * kMiB) empties += R"("","","","",)";
  EXPECT_TRUE(exits(verify_list("[" + empties + R"(""])"), 1, {input, "4096 elements"}));
}

TEST_F(Limits, DeepTomlIsRefused) {
  spill(input, "a = " + std::string(500'000, '['));
  EXPECT_TRUE(exits(serve(input), 2, {"input:1:"}));
  const auto serve_with_dots = [&](size_t count) {
    std::string key = "a";
    while (count-- > 0) key += ".a";
    spill(input, "[" + key + "]\n[daemon]\nlisten = 1\n");
    return serve(input);
  };
  EXPECT_TRUE(exits(serve_with_dots(4096), 2, {"input:3: daemon.listen"}));
  EXPECT_TRUE(exits(serve_with_dots(400'000), 2, {"input:1:", "4096 dots"}));
}

}  // namespace
}  // namespace filprove::test
