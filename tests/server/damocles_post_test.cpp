// The children for PoSt, on stored sectors of 2 KiB.
#include "damocles_child.hpp"
#include "filecoin/verify.hpp"
#include "support/storage_troubles.hpp"
#include "support/stored_sectors.hpp"

namespace filprove::server {
namespace {

using test::Outage;
using StoredSectors = std::vector<storage::StoredSector>;

constexpr std::array kOutages{Outage::unreadable_folder, Outage::empty_mount_point, Outage::hanging_reads};

// Odd sectors are in the folder `troubled`, and even ones in another.
class DamoclesPost : public Harness {
 protected:
  DamoclesPost() {
    std::signal(SIGPIPE, SIG_IGN);
    install_key(kWinning, folder / "keys");
  }

  // With blocks an hour apart, no time runs out.
  std::unique_ptr<Child> child(const std::string& stage, const std::string& block_time = "1h",
                               const std::string& more = "") const {
    const std::string script = fmt::format(R"(LD_PRELOAD={} SLOW_FOLDER={} exec "$@" --block-time {} {})",
                                           SLOW_READS_LIBRARY, canonical(troubled).string(), block_time, more);
    std::unique_ptr<Child> started;
    test::as_a_user([&] { started = std::make_unique<Child>(stage, address, script); });
    EXPECT_EQ(started->first_line, stage + " processor ready");
    return started;
  }

  static filecoin::ProofType type_of(filecoin::CircuitId circuit) { return filecoin::types_of(circuit).back(); }
  static std::string task(uint64_t id, filecoin::CircuitId circuit, const StoredSectors& listed) {
    return test::damocles_line(id, type_of(circuit), listed);
  }

  testing::AssertionResult is_post(const json& reply, filecoin::CircuitId circuit, const StoredSectors& listed) const {
    const json& output = reply.at("output");
    if (!reply.at("err_msg").is_null() || output.at("proofs").size() != 1 ||
        output.value("faults", json()) != (circuit == kWindow ? json::array() : json())) {
      return testing::AssertionFailure() << reply.dump();
    }
    filecoin::Statement statement{.kind = circuit.kind, .sector_size = 2048, .randomness = test::kPostSeed};
    for (const storage::StoredSector& sector : listed) statement.sectors.push_back({sector.number, *sector.comm_r});
    filecoin::KeyFolder keys = options.engine.keys;
    keys.test_keys = filecoin::TestKeys::allow;
    filecoin::require_valid(public_inputs(statement), output["proofs"][0].get<Bytes>(), keys);
    return testing::AssertionSuccess();
  }

  static json faults(uint64_t id, const std::vector<uint64_t>& numbers) {
    return {{"id", id}, {"err_msg", nullptr}, {"output", {{"proofs", json::array()}, {"faults", numbers}}}};
  }

  ThreadPool pool{1};
  const std::filesystem::path troubled = folder / "troubled";
  StoredSectors sectors = test::store_sectors(std::array{folder / "sound", troubled}, type_of(kWindow), 6, pool);
};

TEST_F(DamoclesPost, BothWaitForADaemonAndSurviveBadTasksAndAClosedLog) {
  const auto window = child("window_post"), winning = child("winning_post", "1h", "2>&-");
  const StoredSectors listed{sectors[4], sectors[0], sectors[4], sectors[1]};
  window->send(task(1, kWindow, listed) + "not JSON\n" + task(2, kWinning, listed));
  EXPECT_TRUE(is_error(window->reply(), 2, "no window_post task"));
  winning->send(task(3, kWinning, {sectors[2]}) + "{\n" + task(4, kWinning, {}));
  EXPECT_TRUE(is_error(winning->reply(), 4, "at least one sector"));
  ASSERT_TRUE(window->comes_to_log("waits for the daemon"));

  start();
  EXPECT_TRUE(is_post(window->reply(), kWindow, listed));
  EXPECT_TRUE(is_post(winning->reply(), kWinning, {sectors[2]}));
  EXPECT_EQ(window->end() + winning->end(), 0);
}

TEST_F(DamoclesPost, ADaemonIsAwaitedOnlyUntilTheDeadline) {
  const auto window = child("window_post", "50ms"), winning = child("winning_post", "3s");
  window->send(task(1, kWindow, sectors));
  winning->send(task(2, kWinning, {sectors[0]}));
  EXPECT_TRUE(is_error(window->reply(), 1, "its deadline has passed"));
  EXPECT_TRUE(is_error(winning->reply(), 2, "its deadline has passed"));
}

TEST_F(DamoclesPost, DamageGivesFaultsAtOnceAndStopsTheOtherPartitionsJobs) {
  test::damage_four(sectors);
  shared.loads.close();
  start();
  const auto window = child("window_post"), winning = child("winning_post");
  window->send(task(1, kWindow, sectors));
  EXPECT_EQ(window->reply(), faults(1, {1, 2, 3, 4}));
  EXPECT_TRUE(window->comes_to_log("names sector 3 as faulty: " + (sectors[2].files.cache / "p_aux").string()));
  EXPECT_TRUE(comes_to_hold(0));
  for (uint64_t i = 0; i < 4; ++i) {
    winning->send(task(i, kWinning, {sectors[i]}));
    EXPECT_TRUE(is_error(winning->reply(), i, fmt::format("s-t01000-{}", i + 1)));
  }
}

// The first partition is sound, so its proof shows that the second's reading has begun, and holds nothing up.
TEST_F(DamoclesPost, StorageThatIsFixedInTimeGivesTheProofAndMeanwhileOtherPartitionsAreProved) {
  start();
  const StoredSectors listed{sectors[1], sectors[3], sectors[4]};
  for (const Outage::Kind kind : kOutages) {
    const auto window = child("window_post");
    const double proved = metric("cuzk_proofs_completed_total");
    {
      const Outage outage(kind, troubled);
      window->send(task(1, kWindow, listed));
      ASSERT_TRUE(test::eventually([&] { return metric("cuzk_proofs_completed_total") > proved; })) << kind;
      EXPECT_TRUE(kind == Outage::hanging_reads || window->comes_to_log("waits for its storage")) << kind;
      EXPECT_FALSE(window->has_replied()) << kind;
    }
    EXPECT_TRUE(is_post(window->reply(), kWindow, listed)) << kind;
  }
}

TEST_F(DamoclesPost, StorageThatIsNotFixedGivesFaultsAtTheLastResortAndFailsAWinningPoSt) {
  test::wipe(sectors[3].files.replica);
  for (const Outage::Kind kind : kOutages) {
    const auto window = child("window_post", "100ms"), winning = child("winning_post", "3s");
    const Outage outage(kind, troubled);
    const Clock::time_point began = Clock::now();
    window->send(task(1, kWindow, sectors));
    winning->send(task(2, kWinning, {sectors[0]}));
    EXPECT_EQ(window->reply(), faults(1, {1, 3, 4, 5})) << kind;
    EXPECT_GE(seconds_between(began, Clock::now()), 3) << kind;
    EXPECT_TRUE(window->comes_to_log("names sector 5 as faulty, as the last resort")) << kind;
    EXPECT_TRUE(is_error(winning->reply(), 2, "sector 1 cannot be proved")) << kind;
    EXPECT_EQ(window->end() + winning->end(), 0) << kind;
  }
}

TEST_F(DamoclesPost, WhenItsInputEndsItExitsThoughItsReadsHang) {
  const auto window = child("window_post");
  const Outage outage(Outage::hanging_reads, troubled);
  window->send(task(1, kWindow, {sectors[1], sectors[3], sectors[4]}));
  ASSERT_TRUE(window->comes_to_log("waits for the daemon"));
  EXPECT_EQ(window->end(), 0);
  EXPECT_EQ(window->line(), "");
}

}  // namespace
}  // namespace filprove::server
