// What is recorded of a job.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/log.hpp"
#include "harness.hpp"
#include "support/expect.hpp"

namespace filprove::server {
namespace {

namespace fs = std::filesystem;
using test::fails;
using Records = Harness;

std::set<fs::path> files_in(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

TEST_F(Records, AFailureIsLoggedWithItsPlaceAndKeptForItsOwnerAlone) {
  options.journal = {.replay_folder = folder / "failed", .replay_bytes = kMiB};
  start();
  shared.failing_steps = 100;
  pb::SubmitProofRequest request = window_post(1);
  request.set_request_id("a\nb\x1b[2J" + std::string(1000, 'c'));
  log::set_level(log::Level::warn);
  testing::internal::CaptureStderr();
  const Result result = prove(request);
  stop();
  const std::string log = testing::internal::GetCapturedStderr();

  EXPECT_EQ(result.status(), Result::FAILED);
  const std::set<fs::path> kept = files_in(folder / "failed");
  ASSERT_EQ(kept.size(), 1);
  ThreadPool pool(1);
  const uint64_t sector = filecoin::decode(request_from(request), pool)->statement().sectors[0].number;
  EXPECT_TRUE(holds(
      log, {result.job_id(), "peer=unix:", "miner=f01000", fmt::format("sector={}..", sector), "stage=quotient",
            "card=\"cpu", "fell off the bus", R"(request="a\nb\x1b[2J)", "filprove replay " + kept.begin()->string()}));
  EXPECT_EQ(log.find(std::string(201, 'c')), std::string::npos);

  EXPECT_EQ(fs::status(folder / "failed").permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(*kept.begin()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(read_replay(*kept.begin()).content_hash(), request_from(request).content_hash());
}

TEST_F(Records, TheReplyTheTimingLinesAndTheTraceAgree) {
  options.journal = {.timing_lines = Journal::TimingLines::bare, .trace = folder / "trace.json"};
  start();
  EXPECT_TRUE(nlohmann::json::parse(test::slurp(folder / "trace.json")).is_array());
  pb::SubmitProofRequest request = window_post(1);
  request.set_request_id("\"<b>\n" + std::string(194, 'c') + "é");  // cut in the middle of its last letter
  testing::internal::CaptureStderr();
  const Result result = prove(request);
  const std::string start = fmt::format("CUZK_TIMING: job={} proof_kind=window_post ", result.job_id());
  EXPECT_TRUE(
      holds(testing::internal::GetCapturedStderr(),
            {start + "partition=0 witness_ms=", start + fmt::format("queue_wait_ms={} ", result.queue_wait_ms()),
             fmt::format(" total_ms={}\n", result.total_ms())}));

  std::set<std::string> slices;
  double on_lanes = 0;
  for (const nlohmann::json& event : nlohmann::json::parse(test::slurp(folder / "trace.json"))) {
    if (event["ph"] != "X") continue;
    if (event["pid"] != 1) {
      slices.insert(event["name"].get<std::string>());
    } else if (event["name"] != "key") {
      on_lanes += event["dur"].get<double>();
    }
  }
  EXPECT_EQ(slices, (std::set<std::string>{"job", "decode", "witness", "key", "quotient", "sums", "verify"}));
  EXPECT_NEAR(on_lanes / 1e3, double(result.gpu_compute_ms()), 1);
}

std::shared_ptr<const filecoin::Request> request_of(size_t bytes, uint64_t miner) {
  return std::make_shared<const filecoin::Request>(filecoin::Request{.miner = miner, .vanilla = {Bytes(bytes)}});
}

TEST(ReplayFolder, KeepsTheNewestThatFitAndLeavesOtherFilesAlone) {
  log::set_level(log::Level::off);
  const test::TempDir folder;
  test::spill(folder / "a-mine.replay", std::string(100'000, 'x'));
  for (uint64_t miner = 1; miner <= 5; ++miner)
    ReplayFolder(folder.path(), 25'000).keep("job", request_of(10'000, miner), "");
  ReplayFolder(folder.path(), 25'000).keep("job", request_of(30'000, 6), "");

  std::vector<uint64_t> miners;
  for (const fs::path& file : files_in(folder.path())) {
    if (file.filename() != "a-mine.replay") miners.push_back(read_replay(file).miner);
  }
  EXPECT_EQ(miners, (std::vector<uint64_t>{4, 5}));
  EXPECT_TRUE(fs::exists(folder / "a-mine.replay"));
}

TEST(ReplayFile, ThatIsCutDamagedOrNewerSaysSo) {
  const test::TempDir folder;
  write_replay(folder / "good", *request_of(100, 1), "label");
  const std::string good = test::slurp(folder / "good");
  const auto refused = [&](const std::string& contents, std::string_view reason) {
    test::spill(folder / "bad", contents);
    return fails([&] { read_replay(folder / "bad"); }, Fault::input, {reason});
  };
  for (size_t size = 16; size < good.size(); ++size) EXPECT_TRUE(refused(good.substr(0, size), "cut or damaged"));
  EXPECT_TRUE(refused(std::string(good).replace(100, 1, "x"), "cut or damaged"));
  EXPECT_TRUE(refused(std::string(good).replace(16, 1, "2"), "another version"));
  EXPECT_TRUE(refused("{}", "not a replay file"));
}

}  // namespace
}  // namespace filprove::server
