// The three ways in which sectors are named: by a folder, by a list, and by a task of Damocles.
#include "storage/folders.hpp"
#include "storage/sector_list.hpp"
#include "stored.hpp"

namespace filprove::storage {
namespace {

using Folders = Stored;

TEST_F(Folders, ListEachCopyWithItsCacheAndAnUpdateInPlaceOfItsSealedSector) {
  for (const char* name :
       {"a/sealed/s-t01000-10", "a/cache/s-t01000-10", "a/sealed/s-t01000-2", "b/cache/s-t01000-2",
        "a/sealed/s-t01000-3", "a/cache/s-t01000-3", "b/update/s-t01000-3", "b/update-cache/s-t01000-3",
        "b/sealed/s-t01000-10", "b/cache/s-t01000-10", "b/cache/s-t0999-4", "a/sealed/s-t01000-5", "a/sealed/fetching",
        "a/sealed/s-t01000-6.tmp", "a/unsealed/s-t01000-7"}) {
    create_directories(folder / name);
  }
  const Listing listing = list_sectors(std::array{folder / "a", folder / "b"});
  std::string lines;
  for (const auto& [miner, sector] : listing.sectors) {
    const auto store = [&](const fs::path& path) {
      return path.parent_path().lexically_relative(folder.path()).string();
    };
    lines +=
        fmt::format("{}-{} {} {}{}\n", miner, sector.number, store(sector.files.replica), store(sector.files.cache),
                    sector.before_update ? " after " + store(sector.before_update->replica) : "");
  }
  EXPECT_EQ(lines,
            "999-4 b/sealed b/cache\n"
            "1000-2 a/sealed b/cache\n"
            "1000-3 b/update b/update-cache after a/sealed\n"
            "1000-5 a/sealed a/cache\n"
            "1000-10 a/sealed a/cache\n"
            "1000-10 b/sealed b/cache\n");
  EXPECT_TRUE(listing.unread.empty());
  EXPECT_TRUE(is_storage_folder(folder / "a"));
  EXPECT_FALSE(is_storage_folder(folder / "a/sealed"));
  EXPECT_TRUE(is_file_of_a_sector(folder / "b/update/./s-t01000-3"));
  EXPECT_FALSE(is_file_of_a_sector(folder / "proofs/s-t01000-3"));
}

TEST_F(Folders, ThatCannotBeListedAreNamedAndTheOthersStillAre) {
  for (const char* name : {"empty", "locked/sealed", "sound/sealed/s-t01-1", "linked"})
    create_directories(folder / name);
  create_symlink(folder / "unmounted", folder / "linked/sealed");
  const test::Outage outage(test::Outage::unreadable_folder, folder / "locked");
  const std::array paths{folder / "absent", folder / "empty", folder / "locked", folder / "linked", folder / "sound"};
  Listing listing;
  test::as_a_user([&] { listing = list_sectors(paths); });
  EXPECT_EQ(listing.sectors.size(), 1);
  ASSERT_EQ(listing.unread.size(), 4);
  const std::array words{"does not exist", "is it mounted?", "Permission denied", "is a link to"};
  for (size_t i = 0; i < words.size(); ++i) {
    EXPECT_EQ(listing.unread[i].path, paths[i]);
    EXPECT_TRUE(listing.unread[i].cause.find(words[i]) != std::string::npos) << listing.unread[i].cause;
  }
}

TEST(SectorList, IsReadAsPeopleAndSpreadsheetsWriteIt) {
  const std::string hex = to_hex(test::kPostSeed);
  SectorList list;
  add_sectors(
      list,
      fmt::format("\xEF\xBB\xBFSector,SealedCID\r\n1:{0}\r\n\r\n# old\n 2\t0x{0} # new\n\"3\";\"{0}\"\n4,\n,\n1", hex));
  EXPECT_EQ(list, (SectorList{{1, test::kPostSeed}, {2, test::kPostSeed}, {3, test::kPostSeed}, {4, {}}}));

  const auto refuses = [&](const std::string& file, std::string_view words) {
    return test::fails([&] { add_sectors(list, file); }, Fault::input, {words});
  };
  EXPECT_TRUE(refuses("5\n6 7\n", "line 2: \"7\" is not a commitment"));
  EXPECT_TRUE(refuses("5\nsix\n", "line 2: \"six\" is not a whole number"));
  EXPECT_TRUE(refuses("5\n#N/A\n", "line 2"));
  EXPECT_TRUE(refuses("5,6,7\n", "line 1: \"5,6,7\" is not a sector"));
  EXPECT_TRUE(refuses("1 " + std::string(64, '0'), "two values of comm_r"));
  EXPECT_TRUE(refuses("Sector\n", "names no sector"));
}

TEST(DamoclesTask, IsSortedWithoutRepeatsAndNamesWhatIsWrongWithIt) {
  const auto sector = [](uint64_t number, uint8_t comm_r = 1) {
    return StoredSector{number, {"/a/sealed/x", "/a/cache/x/"}, Bytes32{comm_r}};
  };
  const auto parse = [](filecoin::Kind kind, std::string_view line) {
    return damocles_post_task(kind, Bytes(line.begin(), line.end()));
  };
  using enum filecoin::Kind;
  const filecoin::ProofType v1{8, {window_post, 32 * kGiB}};
  const std::string line = test::damocles_line(7, v1, std::array{sector(9), sector(2), sector(9), sector(5)});
  ASSERT_TRUE(line.find("StackedDrgWindow32GiBV1\"") != std::string::npos);
  const PostTask task = parse(window_post, line);
  EXPECT_EQ(task.type.number, 8);
  ASSERT_EQ(task.challenges.size(), 3);
  EXPECT_EQ(task.challenges[2].leaves, filecoin::post::challenges(v1, test::kPostSeed, 9, 2));
  EXPECT_EQ(store_of(task.challenges[0].sector.files), Store("/a/sealed", "/a/cache"));

  const auto refuses = [&](filecoin::Kind kind, const std::string& text, std::string_view words) {
    return test::fails([&] { parse(kind, text); }, Fault::input, {words});
  };
  const auto with = [&](std::string_view from, std::string_view to) {
    return std::string(line).replace(line.find(from), from.size(), to);
  };
  EXPECT_TRUE(refuses(winning_post, line, "no winning_post task"));
  EXPECT_TRUE(refuses(window_post, R"({"id":1,"task":{"c1out":{}}})", "no window_post task"));
  EXPECT_TRUE(refuses(window_post, with("32GiB", "16GiB"), "StackedDrgWindow16GiBV1"));
  EXPECT_TRUE(refuses(window_post, with("\"/a/sealed/x\"", "\"\""), "sealed_file"));
  EXPECT_TRUE(refuses(window_post, with("\"seed\":[", "\"seed\":[1,"), "33 elements"));
  EXPECT_TRUE(refuses(window_post, test::damocles_line(7, v1, {}), "at least one sector"));
  EXPECT_TRUE(refuses(window_post, test::damocles_line(7, v1, std::array{sector(9), sector(9, 2)}), "two values"));
  EXPECT_TRUE(
      refuses(winning_post, test::damocles_line(7, kWinning2k, std::array{sector(1), sector(2)}), "one sector"));
}

}  // namespace
}  // namespace filprove::storage
