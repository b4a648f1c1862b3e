#include "base/file.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "support/expect.hpp"
#include "support/paths.hpp"

namespace filprove {
namespace {

namespace fs = std::filesystem;
using test::fails;

class Files : public testing::Test {
 protected:
  test::TempDir folder_;
  fs::path path_ = folder_ / "file";
};

TEST_F(Files, AreReadUpToALimit) {
  test::spill(path_, "12345");
  EXPECT_EQ(as_text(read_file(path_, 5)), "12345");
  EXPECT_TRUE(fails([&] { read_file(path_, 4); }, Fault::input, {"larger than the limit of 4 B"}));
  EXPECT_TRUE(fails([&] { read_file("/dev/zero", kMiB); }, Fault::input, {"larger than the limit of 1 MiB"}));
  EXPECT_TRUE(read_file("/dev/null", 0).empty());
  EXPECT_TRUE(fails([&] { read_file(folder_ / "none", 5, Fault::usage); }, Fault::usage, {"none does not exist"}));
  EXPECT_TRUE(fails([&] { read_file(folder_.path(), 5); }, Fault::input, {"is a folder"}));
}

TEST_F(Files, APipeIsWrittenInPlaceAndReadToItsEnd) {
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  EXPECT_TRUE(fails([&] { File::open(path_, Fault::key); }, Fault::key, {"not a regular file"}));
  const Bytes sent(300'000, 7);
  const std::jthread writer([&] { write_file(path_, sent); });
  EXPECT_TRUE(read_file(path_, sent.size()) == sent);
  EXPECT_TRUE(fs::is_fifo(path_));
}

TEST_F(Files, StandardOutputKeepsWhatItsFileHolds) {
  test::spill(path_, "old ");
  const File redirected(open(path_.c_str(), O_WRONLY | O_APPEND), "file"), saved(dup(STDOUT_FILENO), "saved");
  ASSERT_EQ(std::fflush(stdout), 0);
  dup2(redirected.descriptor(), STDOUT_FILENO);
  write_file("/dev/stdout", as_bytes("one "));
  write_file("/dev/stdout", as_bytes("two"));
  dup2(saved.descriptor(), STDOUT_FILENO);
  EXPECT_EQ(test::slurp(path_), "old one two");
}

TEST_F(Files, AnOutputAppearsOnlyOnCommit) {
  OutputFile(path_, Existing::replace).file().write_at(0, as_bytes("dropped"));
  EXPECT_TRUE(fs::is_empty(folder_.path()));

  test::spill(path_, "the old contents");
  OutputFile output(path_, Existing::replace);
  output.file().write_at(0, as_bytes("new"));
  EXPECT_EQ(test::slurp(path_), "the old contents");
  output.commit();
  EXPECT_EQ(test::slurp(path_), "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 1);
}

TEST_F(Files, AnOutputFollowsALinkButRefusesEvenABrokenOne) {
  fs::create_symlink(path_, folder_ / "link");
  EXPECT_TRUE(fails([&] { write_file(folder_ / "link", {}, Existing::refuse); }, Fault::usage, {"already exists"}));
  test::spill(path_, "old");
  write_file(folder_ / "link", as_bytes("new"));
  EXPECT_EQ(test::slurp(path_), "new");
}

TEST_F(Files, AnOutputThatCannotBeMadeFailsAtOnce) {
  EXPECT_TRUE(fails([&] { OutputFile(folder_ / "none/proof", Existing::replace); }, Fault::system,
                    {"cannot create", "none/proof", "No such file"}));
  EXPECT_TRUE(fails([&] { OutputFile(folder_.path(), Existing::replace); }, Fault::usage, {"is a folder"}));
  EXPECT_TRUE(fails([&] { OutputFile(path_, Existing::refuse).file().reserve(1024 * 1024 * kTiB); }, Fault::system,
                    {"room for", "file"}));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(Files, ManyThreadsWritePiecesThatSharePages) {
  constexpr size_t kPieces = 20, kPiece = 5000;
  ThreadPool pool(4);
  const OutputFile on_disk(path_, Existing::refuse);
  const File in_memory = File::in_memory("memory");
  for (const File* file : {&on_disk.file(), &in_memory}) {
    file->reserve(kPieces * kPiece);
    pool.for_each(kPieces, [&](size_t i) { file->write_at(i * kPiece, Bytes(kPiece, i + 1)); });
    Bytes bytes(file->size());
    file->read_at(0, bytes);
    for (size_t i = 0; i < kPieces * kPiece; ++i) ASSERT_EQ(bytes.at(i), i / kPiece + 1);
  }
}

}  // namespace
}  // namespace filprove
