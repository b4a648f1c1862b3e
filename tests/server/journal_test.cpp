// What is recorded of a job.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/log.hpp"
#include "harness.hpp"

namespace filprove::server {
namespace {

namespace fs = std::filesystem;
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
  options.journal = {.timing_lines = service::Journal::TimingLines::bare, .trace = folder / "trace.json"};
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

TEST(ReplayFile, HoldsCuriosMessageAndGivesTheSameRequestAsIt) {
  const test::TempDir folder;
  for (const filecoin::Kind kind : filecoin::kKinds) {
    for (const filecoin::Request& request : {filecoin::Request{.kind = kind},
                                             {.kind = kind, .sector_size = 2048, .vanilla = {{1, 0xff}}},
                                             {kind, 8, 32 * kGiB, 1000, 7, {{1}, {}, {2}}, {3}, 4, {5}, {6}, {7}}}) {
      service::write_replay(folder / "file", request, "a label");
      const pb::SubmitProofRequest message = to_message(request, "a label");
      EXPECT_EQ(test::slurp(folder / "file").substr(50), message.SerializeAsString());
      EXPECT_EQ(read_replay(folder / "file").content_hash(), request_from(message).content_hash());
      fs::remove(folder / "file");
    }
  }
}

}  // namespace
}  // namespace filprove::server
