// One sector's files. conformance/stored holds the reader against the Rust library at other sizes.
#include <sys/stat.h>

#include "storage/folders.hpp"
#include "stored.hpp"
#include "support/cases.hpp"

namespace filprove::storage {
namespace {

namespace post = filecoin::post;

void overwrite(const fs::path& path, uint64_t offset, uint8_t byte) {
  File(::open(path.c_str(), O_WRONLY | O_CLOEXEC), path).write_at(offset, Bytes(32, byte));
}

class OneSector : public Stored {
 protected:
  // Its one challenge is in tree file 5.
  Challenge store_32g() {
    fs::remove_all(folder / "storage");
    return {large.store_in(folder / "storage"), 32 * kGiB, {kLeaf}};
  }

  static constexpr uint64_t kLeaf = (5 << 27) + 123'456'789;
  const test::SparseSector large{9, 32 * kGiB, {kLeaf}, 2, pool};
};

TEST(SealedSectors, GiveTheRustLibrarysVanillaProofs) {
  const Listing listing = list_sectors(std::array{test::data_path("stored-2k/storage")});
  ASSERT_EQ(listing.sectors.size(), 3);
  const std::vector window{listing.sectors[1].sector, listing.sectors[0].sector}, winning{listing.sectors[2].sector};
  for (const auto& [name, sectors] : {std::pair{"window", window}, {"winning", winning}}) {
    const filecoin::Request expected = test::load_case(test::data_path("stored-2k") / name).request;
    const PostTask task(stated_type(expected), expected.miner, filecoin::require_32_bytes(expected.randomness, ""),
                        sectors);
    std::vector<Bytes> proofs;
    proofs.reserve(task.challenges.size());
    for (const Challenge& challenge : task.challenges) {
      proofs.push_back(write_sector_proof(read_now(challenge).proof, post::Shape(task.type.circuit)));
    }
    EXPECT_TRUE(proofs == expected.vanilla) << name;
  }
}

TEST_F(OneSector, IsReadAtEverySizeWithAnyRowsDiscarded) {
  const std::map<uint64_t, unsigned> most_discarded{
      {2 * kKiB, 1}, {8 * kMiB, 4}, {512 * kMiB, 2}, {32 * kGiB, 3}, {64 * kGiB, 2}};
  for (const auto& [size, most] : most_discarded) {
    for (unsigned discarded = 0; discarded <= most; ++discarded) {
      const uint64_t count = filecoin::node_count(size);
      const Numbers leaves{count - 1, count / 3, count / 3 + 1, count - 1};
      const test::SparseSector sector(discarded, size, leaves, discarded, pool);
      const SectorReply reply = read_now({sector.store_in(folder.path()), {}, leaves});
      ASSERT_EQ(reply.cause, "");
      post::Shape shape({filecoin::Kind::window_post, size});
      EXPECT_TRUE(write_sector_proof(reply.proof, shape) == write_sector_proof(sector.proof(), shape))
          << size << " bytes, " << discarded << " rows";
    }
  }
}

TEST_F(OneSector, NamesTheFileThatIsAtFaultAndBlamesNoSectorForItsStorage) {
  const fs::path root = folder / "storage", replica = root / "sealed/s-t01000-9", cache = root / "cache/s-t01000-9";
  const fs::path p_aux = cache / "p_aux", tree = cache / "sc-02-data-tree-r-last-5.dat",
                 other_tree = cache / "sc-02-data-tree-r-last-2.dat";
  const auto replace_with_link = [&](const fs::path& path) {
    fs::remove_all(path);
    create_symlink(folder / "unmounted/file", path);
  };
  const auto remove_beside_another = [&](const fs::path& path) { fs::rename(path, path.string() + "0"); };
  struct Row {
    std::function<void()> mishap;
    Outcome outcome;
    fs::path file;
    std::string_view words;
  };
  using enum Outcome;
  for (const Row& row : std::vector<Row>{
           {[&] { test::wipe(replica); }, wrong, replica, "16 KiB at byte 25425444864 do not match"},
           {[&] { overwrite(replica, 32 * (kLeaf ^ 511), 1); }, wrong, replica, "do not match its tree"},
           {[&] { overwrite(replica, 32 * kLeaf, 0xff); }, wrong, replica, "not a field element"},
           {[&] { resize_file(replica, kGiB); }, wrong, replica, "cut short"},
           {[&] { overwrite(tree, 32 * ((kLeaf % (1 << 27) >> 9) ^ 1), 1); }, wrong, tree, "rows do not match"},
           {[&] { resize_file(tree, kMiB); }, wrong, tree, "cannot have 1048576 bytes"},
           {[&] { resize_file(tree, 0); }, wrong, tree, "cannot have 0 bytes"},
           {[&] { resize_file(tree, 32); }, wrong, cache, "do not match p_aux"},
           {[&] { test::wipe(other_tree); }, wrong, other_tree, "rows do not match"},
           {[&] { fs::remove(other_tree); }, wrong, other_tree, "does not exist"},
           {[&] { fs::remove(p_aux); }, wrong, p_aux, "does not exist"},
           {[&] { resize_file(p_aux, 63); }, wrong, p_aux, "cut short"},
           {[&] { overwrite(p_aux, 0, 1); }, wrong, p_aux, "comm_r"},

           {[&] { fs::remove_all(root); }, failed, p_aux, "does not exist"},
           {[&] { fs::remove(replica); }, failed, replica, "does not exist"},
           {[&] { fs::remove_all(cache); }, failed, p_aux, "does not exist"},
           {[&] { remove_beside_another(replica); }, failed, replica, "does not exist"},
           {[&] { remove_beside_another(cache); }, failed, p_aux, "does not exist"},

           {[&] { replace_with_link(replica); }, unreachable, replica, "is a link to"},
           {[&] { replace_with_link(cache); }, unreachable, p_aux, "is a link to"},
           {[&] { permissions(tree, fs::perms::none); }, unreachable, tree, "Permission denied"},
           {[&] { fs::remove(p_aux), ::mkfifo(p_aux.c_str(), 0600); }, unreachable, p_aux, "not a regular file"},
       }) {
    const Challenge challenge = store_32g();
    row.mishap();
    SectorReply reply;
    test::as_a_user([&] { reply = read_now(challenge); });
    SCOPED_TRACE(reply.cause);
    EXPECT_EQ(reply.outcome, row.outcome);
    EXPECT_EQ(reply.file, row.file);
    EXPECT_TRUE(reply.cause.find(row.words) != std::string::npos) << row.words;
    EXPECT_TRUE(reply.cause.find("s-t01000-9") != std::string::npos);
  }
}

TEST_F(OneSector, IsProvedFromFilesThatAreReadOnlyOrDamagedOffItsPaths) {
  Challenge challenge = store_32g();
  const SectorFiles& files = challenge.sector.files;
  overwrite(files.replica, 32 * (kLeaf ^ 512), 0xff);
  overwrite(files.cache / "sc-02-data-tree-r-last-2.dat", 9'586'976 - 64, 0xff);
  resize_file(files.replica, 31 * kGiB);
  for (const fs::path& path : fs::recursive_directory_iterator(folder.path())) {
    if (is_regular_file(path)) permissions(path, fs::perms::owner_read);
  }
  test::as_a_user([&] { EXPECT_EQ(read_now(challenge).cause, ""); });

  challenge.sector_size.reset();
  EXPECT_TRUE(read_now(challenge).cause.ends_with("which is not the size of a sector"));
}

TEST_F(OneSector, IsReadFromBeforeItsUpdateWhileTheChainHasTheOldCommR) {
  const std::vector both = test::store_sectors(std::array{folder.path()}, kWindow2k, 2, pool);
  Challenge challenge{{1, both[1].files, {}, both[0].files}, {}, {5}};
  EXPECT_EQ(read_now(challenge).proof.comm_r.le_bytes(), both[1].comm_r);
  for (const StoredSector& on_chain : both) {
    challenge.sector.comm_r = on_chain.comm_r;
    EXPECT_EQ(read_now(challenge).proof.comm_r.le_bytes(), on_chain.comm_r);
    test::wipe(on_chain.files.replica);
    EXPECT_EQ(read_now(challenge).file, on_chain.files.replica);
  }
}

TEST_F(OneSector, IsNotCalledDamagedWhileTheFilesFromBeforeItsUpdateCannotBeRead) {
  const std::vector both = test::store_sectors(std::array{folder.path()}, kWindow2k, 2, pool);
  Challenge challenge{{1, both[1].files, both[0].comm_r, both[0].files}, {}, {5}};
  fs::remove_all(both[0].files.cache);
  EXPECT_EQ(read_now(challenge).outcome, Outcome::failed);
  create_symlink(folder / "unmounted", both[0].files.cache);
  EXPECT_EQ(read_now(challenge).outcome, Outcome::unreachable);

  challenge.sector.comm_r = both[1].comm_r;
  test::wipe(both[1].files.replica);
  EXPECT_EQ(read_now(challenge).outcome, Outcome::wrong);
}

}  // namespace
}  // namespace filprove::storage
