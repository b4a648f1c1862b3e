// `check`, and `prove` from a storage folder.
#include <nlohmann/json.hpp>

#include "program.hpp"
#include "support/storage_troubles.hpp"
#include "support/stored_sectors.hpp"

namespace filprove::test {
namespace {

// Sectors 1 to 5 of miner 1000. The odd ones are in the folder `odd`, and the others in `even`.
class StorageFolders : public testing::Test {
 protected:
  static std::string with_comm_r(const storage::StoredSector& sector) {
    return fmt::format("{}:{}", sector.number, to_hex(*sector.comm_r));
  }

  Words chains_list() const {
    std::string lines;
    for (const storage::StoredSector& sector : sectors) lines += with_comm_r(sector) + '\n';
    spill(dir / "list", lines);
    return {"--sector-list", dir / "list"};
  }

  Words post(const std::string& command, const std::string& kind) const {
    return {command, kind, "--size=2KiB", "--randomness", to_hex(kPostSeed), "--params", dir / "keys", "--test-keys"};
  }
  Ran prove(const std::string& kind, const Words& more) const {
    return filprove(post("prove", kind) + kCpu + Words{"-o", dir / "proof"} + more);
  }

  const TempDir dir;
  const std::string odd = dir / "odd", even = dir / "even", sealed = data_path("stored-2k/storage");
  ThreadPool pool{1};
  std::vector<storage::StoredSector> sectors = store_sectors(
      std::array{dir / "even", dir / "odd"}, filecoin::resolve_type(filecoin::Kind::window_post, {}, 2048), 5, pool);
};

TEST_F(StorageFolders, CheckPassesSoundSectorsAndSaysWhenItHasNoCommR) {
  const Ran alone = filprove({"check", odd, even, sealed});
  EXPECT_TRUE(succeeds(alone));
  EXPECT_TRUE(alone.out.starts_with("8 of 8 sectors can be proved.\nThe chain's comm_r was not given for any"))
      << alone.out;
  EXPECT_TRUE(alone.err.starts_with("checking the sectors\n")) << alone.err;
  EXPECT_EQ(filprove(Words{"check", odd, even} + chains_list()).out, "5 of 5 sectors can be proved.\n");

  EXPECT_TRUE(exits(filprove({"check", odd, sealed, "--sector", "1"}), 2, {"f01000, f01220686", "--miner"}));
  EXPECT_TRUE(succeeds(filprove({"check", odd, sealed, "--sector", "1", "--miner", "f01000"})));
  EXPECT_TRUE(exits(filprove({"check", odd, "--miner", "7"}), 1, {"no sector of miner f07"}));
}

TEST_F(StorageFolders, CheckNamesEachBadSectorWithItsFileAndEachFolderThatItCannotRead) {
  damage_four(sectors);
  permissions(sectors[4].files.replica, std::filesystem::perms::none);
  create_directory(dir / "unmounted");
  const Words check = Words{"check", odd, even, dir / "unmounted", "--sector", "6"} + chains_list();
  Ran plain, as_json;
  as_a_user([&] {
    plain = filprove(check);
    as_json = filprove(check + Words{"--json"});
  });
  EXPECT_EQ(plain.status, 1);
  EXPECT_TRUE(plain.out.starts_with("Sector 1 of f01000 cannot be proved: " + sectors[0].files.replica.string()))
      << plain.out;
  EXPECT_TRUE(plain.out.ends_with("is it mounted?\n0 of 6 sectors can be proved.\n")) << plain.out;

  EXPECT_EQ(as_json.status, 1);
  const auto report = nlohmann::json::parse(as_json.out);
  std::vector<nlohmann::json> found;
  for (const auto& bad : report["bad"]) found.push_back({bad["sector"], bad["state"], bad["file"]});
  EXPECT_EQ(found, (std::vector<nlohmann::json>{{1, "damaged", sectors[0].files.replica},
                                                {2, "damaged", sectors[1].files.cache / "sc-02-data-tree-r-last.dat"},
                                                {3, "damaged", sectors[2].files.cache / "p_aux"},
                                                {4, "damaged", sectors[3].files.cache / "p_aux"},
                                                {5, "unreadable", sectors[4].files.replica},
                                                {6, "unreadable", nullptr}}));
  EXPECT_EQ(report["unread_folders"][0]["folder"], (dir / "unmounted").string());

  const Ran all_listed = filprove({"check", odd, even, "--sector", "6", "--json"});
  EXPECT_EQ(nlohmann::json::parse(all_listed.out)["bad"][0]["state"], "missing");
}

TEST_F(StorageFolders, ProveJoinsThePartitionsOfTheSectorsThatAreNamed) {
  ASSERT_TRUE(succeeds(filprove(Words{"params", "generate", "wpost-2k", "--params", dir / "keys"} + kCpu)));
  const Ran ran =
      prove("window-post", {odd, even, "--sector", "5", "--sector", with_comm_r(sectors[1]), "--sector=1", "--json"});
  ASSERT_TRUE(succeeds(ran));
  EXPECT_EQ(nlohmann::json::parse(ran.out)["public"]["sectors"][2]["comm_r"], to_hex(*sectors[4].comm_r));
  EXPECT_TRUE(succeeds(filprove(post("verify", "window-post") +
                                Words{"--sector", with_comm_r(sectors[0]), "--sector", with_comm_r(sectors[1]),
                                      "--sector", with_comm_r(sectors[4]), "--proof", dir / "proof"})));
}

TEST_F(StorageFolders, ProveNamesWhatIsWrongBeforeItNeedsAKey) {
  EXPECT_TRUE(exits(prove("winning-post", {odd}), 2, {"choose it with --sector"}));
  EXPECT_TRUE(exits(prove("window-post", {odd, sealed}), 2, {"--miner"}));
  EXPECT_TRUE(exits(prove("window-post", {odd, "--sector=2", "--sector=4"}), 1, {"holds sectors 2, 4"}));
  EXPECT_TRUE(exits(prove("window-post", {odd, dir / "absent"}), 1, {"absent does not exist"}));

  damage_four(sectors);
  const Ran window = prove("window-post", Words{odd, even} + chains_list());
  EXPECT_TRUE(exits(window, 1, {"4 of 5 sectors cannot be proved: 1, 2, 3, 4"}));
  EXPECT_NE(window.err.find("sector 3 cannot be proved: " + sectors[2].files.cache.string()), std::string::npos);
  EXPECT_TRUE(exits(prove("winning-post", {odd, "--sector=1"}), 1, {"sector 1", "do not match its tree"}));
  EXPECT_FALSE(exists(dir / "proof"));
}

TEST_F(StorageFolders, ProveRefusesToWriteItsProofOverASectorsFile) {
  for (const std::filesystem::path& file : {sectors[0].files.replica, sectors[1].files.cache / "p_aux"}) {
    EXPECT_TRUE(exits(filprove(post("prove", "window-post") + Words{odd, "-o", file}), 2, {"belongs to a stored"}));
  }
}

TEST(DamoclesWithoutArgs, IsToldTheLineThatItsConfigLacks) {
  EXPECT_TRUE(exits(filprove({"processor", "window_post"}), 2,
                    {"[[processors.window_post]]", R"(args = ["damocles", "window_post", "--server")"}));
  EXPECT_TRUE(exits(filprove({"processor", "pc1"}), 2, {"no processor for pc1"}));
  const Ran alone = filprove({});
  EXPECT_EQ(alone.status, 2);
  EXPECT_NE(alone.err.find(R"(Args = ["damocles", "winning_post", "--server")"), std::string::npos) << alone.err;
  EXPECT_EQ(filprove({"--complete", "pro"}).out, "prove\n");
}

}  // namespace
}  // namespace filprove::test
