// params derive, through the real program.
#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "filecoin/key_folder.hpp"
#include "program.hpp"
#include "support/paths.hpp"

namespace filprove::test {
namespace {

using nlohmann::json;

class Derive : public testing::Test {
 protected:
  void generate() const { ASSERT_TRUE(succeeds(filprove(Words{"params", "generate", "wpost-2k"} + flags))); }
  Ran derive(const Words& more) const { return filprove(Words{"params", "derive", "wpost-2k"} + flags + more); }

  const TempDir dir;
  const Words flags{"--params", dir.path(), "--backend", "cpu"};
  const std::filesystem::path path =
      filecoin::KeyFolder{dir.path()}.derived_path(filecoin::CircuitId::parse("wpost-2k"));
};

using SlowDerive = Derive;

// The digest pins version 1 of the format, with its choice of offset rows: files that users hold must keep opening.
constexpr std::string_view kVersion1 = "1abce8e1b6ed55e2095d8e92e5fb15867fd870db52af90d72e3106060a00922a";

TEST_F(SlowDerive, TheParamsFileAloneGivesTheFileOfVersion1) {
  generate();
  const Ran ran = derive({"--test-keys", "--json"});
  ASSERT_TRUE(succeeds(ran));
  EXPECT_EQ(json::parse(ran.out)["made"], true);
  EXPECT_NE(ran.err.find("deriving the key: "), std::string::npos) << ran.err;
  EXPECT_EQ(to_hex(sha256({as_bytes(slurp(path))})), kVersion1);
}

TEST_F(Derive, TheTrapdoorGivesTheFileOfVersion1) {
  generate();
  EXPECT_EQ(json::parse(derive({"--test-keys", "--from-trapdoor", "--json"}).out)["made"], true);
  const std::string contents = slurp(path);
  EXPECT_EQ(to_hex(sha256({as_bytes(contents)})), kVersion1);
  EXPECT_EQ(json::parse(derive({"--test-keys", "--json"}).out)["made"], false);

  spill(path, contents.substr(0, contents.size() - 1) + char(~contents.back()));
  const Ran again = derive({"--test-keys", "--from-trapdoor"});
  ASSERT_TRUE(succeeds(again));
  EXPECT_NE(again.err.find("fails its checksum"), std::string::npos) << again.err;
  EXPECT_TRUE(slurp(path) == contents);

  const Ran bench = filprove(Words{"bench", "wpost-2k", "--count", "1", "--test-keys"} + flags);
  EXPECT_TRUE(succeeds(bench));
  EXPECT_EQ(bench.err.find("warning"), std::string::npos) << bench.err;
}

TEST_F(Derive, WhatStandsInItsWayIsNamedBeforeAnyWork) {
  EXPECT_TRUE(exits(derive({"--test-keys"}), 1, {"does not exist", "params fetch"}));
  generate();
  EXPECT_TRUE(exits(derive({}), 1, {"not the ceremony's", "--test-keys"}));
  EXPECT_TRUE(exits(derive({"--test-keys", "--memory", "1MiB"}), 1, {"of RAM", "1 MiB"}));
  EXPECT_TRUE(exits(derive({"--test-keys", "--memory", "1MiB", "--from-trapdoor"}), 1, {"of RAM", "1 MiB"}));
  spill(path.string() + ".partial", "");
  EXPECT_TRUE(exits(derive({"--test-keys"}), 1, {"cannot make the folder", ".derived.partial"}));
  EXPECT_FALSE(std::filesystem::exists(path));
}

}  // namespace
}  // namespace filprove::test
