// Many sectors at once, on storage that fails or hangs.
#include <atomic>
#include <condition_variable>
#include <future>
#include <latch>

#include "stored.hpp"

namespace filprove::storage {
namespace {

// Stands in for the files. A read that begins below a dead folder hangs until the test ends.
class Mounts {
 public:
  ~Mounts() {
    state_->change([](State& state) { state.has_ended = true; });
  }

  void kill(const std::string& prefix) {
    state_->change([&](State& state) { state.dead = prefix; });
  }
  void remount() {
    state_->change([](State& state) { state.table += "more"; });
  }
  void wait_for_stuck(size_t count) const {
    std::unique_lock lock(state_->mutex);
    state_->changed.wait(lock, [&] { return state_->stuck >= count; });
  }

  ReadOptions options() const {
    const auto read = [state = state_](const Challenge& challenge, const Compute&) {
      std::unique_lock lock(state->mutex);
      if (challenge.sector.files.replica.string().starts_with(state->dead)) {
        ++state->stuck;
        state->changed.notify_all();
        state->changed.wait(lock, [&] { return state->has_ended; });
      }
      return SectorReply{};
    };
    return {.read_sector = read, .mounts = [state = state_] { return state->table; }};
  }

 private:
  struct State {
    void change(const std::function<void(State&)>& how) {
      const std::lock_guard lock(mutex);
      how(*this);
      changed.notify_all();
    }

    std::mutex mutex;
    std::condition_variable changed;
    std::string dead = "/dead", table;
    size_t stuck = 0;
    bool has_ended = false;
  };
  const std::shared_ptr<State> state_ = std::make_shared<State>();
};

std::vector<Challenge> sectors_on(const fs::path& mount, uint64_t first, size_t count) {
  std::vector<Challenge> challenges;
  for (uint64_t number = first; number < first + count; ++number) {
    challenges.push_back(
        {{number, {mount / "sealed" / std::to_string(number), mount / "cache" / std::to_string(number)}}});
  }
  return challenges;
}

using Tally = std::map<Outcome, size_t>;

Tally read_once(ReadThreads& threads, const std::vector<Challenge>& challenges, Clock::duration timeout) {
  std::vector<ReadThreads::Order> orders;
  orders.reserve(challenges.size());
  for (const Challenge& challenge : challenges) orders.push_back({&challenge, timeout});
  Tally tally;
  threads.read(orders, [&](size_t, const SectorReply& reply, Clock::time_point) { ++tally[reply.outcome]; }, {});
  return tally;
}

TEST(ReadThreads, ADeadMountTakesABoundedNumberAndIsReadAgainOnceItIsMountedAnew) {
  Mounts mounts;
  ReadThreads threads(mounts.options());
  EXPECT_EQ(read_once(threads, sectors_on("/dead", 0, 1000), 1ms), (Tally{{Outcome::timed_out, 32}}));
  EXPECT_EQ(read_once(threads, sectors_on("/dead", 32, 1000), 1ms), (Tally{{Outcome::timed_out, 1}}));

  size_t left_behind = 33;
  for (uint64_t first = 33; first < 150; ++first) {
    left_behind += read_once(threads, sectors_on("/dead", first, 10), 1ms)[Outcome::timed_out];
  }
  EXPECT_EQ(left_behind, 128);
  EXPECT_EQ(read_once(threads, sectors_on("/sound", 0, 100), 1h), (Tally{{Outcome::good, 100}}));

  mounts.wait_for_stuck(128);
  mounts.kill("/another");
  EXPECT_EQ(read_once(threads, sectors_on("/dead", 0, 100), 1h), (Tally{{Outcome::unreachable, 100}}));
  mounts.remount();
  EXPECT_EQ(read_once(threads, sectors_on("/dead", 0, 100), 1h), (Tally{{Outcome::good, 100}}));
}

TEST(ReadThreads, AStuckSectorDoesNotShutOutTheOthersOfItsStore) {
  Mounts mounts;
  mounts.kill("/disk/sealed/0");
  ReadThreads threads(mounts.options());
  size_t left_behind = 0;
  for (int tries = 0; tries < 200; ++tries) {
    left_behind += read_once(threads, sectors_on("/disk", 0, 1), 1ms)[Outcome::timed_out];
  }
  EXPECT_EQ(left_behind, 64);
  EXPECT_EQ(read_once(threads, sectors_on("/disk", 1, 100), 1h), (Tally{{Outcome::good, 100}}));
}

TEST(ReadThreads, ManyReadAtOnceButOnlyTheCoresHash) {
  std::latch all_are_reading(32);
  std::atomic<int> hashing = 0, too_many = 0;
  const auto read = [&](const Challenge&, const Compute& compute) {
    all_are_reading.arrive_and_wait();
    compute([&] {
      too_many += ++hashing > 2 ? 1 : 0;
      std::this_thread::sleep_for(1ms);
      --hashing;
    });
    return SectorReply{};
  };
  ReadThreads threads({.cores = 2, .read_sector = read});
  EXPECT_EQ(read_once(threads, sectors_on("/disk", 0, 32), 1h), (Tally{{Outcome::good, 32}}));
  EXPECT_EQ(too_many, 0);
}

TEST(ReadThreads, HashingDoesNotCountTowardsATimeout) {
  const auto read = [](const Challenge&, const Compute& compute) {
    compute([] { std::this_thread::sleep_for(1200ms); });
    return SectorReply{};
  };
  ReadThreads threads({.read_sector = read});
  EXPECT_EQ(read_once(threads, sectors_on("/disk", 0, 1), 1s), (Tally{{Outcome::good, 1}}));
}

// No time runs out in a test, unless it says so.
constexpr sector_policy::Rules kPatientRules{.read_timeout = 1h,
                                             .pause = 1ms,
                                             .retry_for = 20ms,
                                             .last_resort = 1h,
                                             .last_retry_for = 20ms,
                                             .if_nothing_reads = 1h,
                                             .timeouts_are_evidence = false};

TEST(StorageReader, DeadMountsHoldUpNeitherAnotherMountsPartitionsNorAWinningPoSt) {
  Mounts mounts;
  ReadOptions options = mounts.options();
  options.read_sector = [hangs = options.read_sector](const Challenge& challenge, const Compute& compute) {
    hangs(challenge, compute);
    SectorReply reply{.proof = filecoin::post::SectorProof::blank(filecoin::post::Shape(kWindow2k.circuit))};
    reply.proof.openings.resize(challenge.leaves.size(), reply.proof.openings.front());
    return reply;
  };
  ReadThreads threads(options);
  std::vector<StoredSector> sectors;
  for (uint64_t mount = 0; mount <= 20; ++mount) {
    const std::string name = mount < 20 ? fmt::format("/dead{}", mount) : "/sound";
    for (const Challenge& challenge : sectors_on(name, 100 * mount, 100)) sectors.push_back(challenge.sector);
  }

  std::stop_source stop;
  std::latch sound_partitions(50);
  StorageReader reader(threads, kPatientRules);
  auto window = std::async(std::launch::async, [&] {
    const auto on_partition = [&](size_t partition, const filecoin::Request& request) {
      EXPECT_GE(partition, 1000);
      EXPECT_EQ(request.partition_index, partition);
      sound_partitions.count_down();
    };
    read_window_post(reader, {kWindow2k, 1000, {}, sectors}, on_partition, {}, stop.get_token());
  });
  sound_partitions.wait();
  mounts.wait_for_stuck(20);
  EXPECT_EQ(read_winning_post(threads, {kWinning2k, 1000, {}, {sectors.back()}}, 1h, {}).vanilla.size(), 1);
  stop.request_stop();
  EXPECT_TRUE(test::fails([&] { window.get(); }, Fault::cancelled, {}));
}

TEST(StorageReader, AReadThatNeverReturnsIsTriedAgainAndIsNoEvidence) {
  Mounts mounts;
  mounts.kill("/disk/sealed/0");
  ReadThreads threads(mounts.options());
  sector_policy::Rules rules = kPatientRules;
  rules.read_timeout = 2ms;
  const std::vector challenges = sectors_on("/disk", 0, 5);
  StorageReader reader(threads, rules);
  auto bad = std::async(std::launch::async, [&] { return reader.read(challenges, {}, {}); });
  mounts.wait_for_stuck(20);
  mounts.kill("/another");
  EXPECT_TRUE(bad.get().empty());
}

// Odd sectors are on the store in trouble, and even ones on another.
class Reading : public Stored {
 protected:
  // The bad sectors' numbers, with those of the unreadable ones negated.
  std::vector<int64_t> verdicts(const sector_policy::Rules& rules, const ReadEvents& events = {}) {
    const PostTask task(kWindow2k, 1000, test::kPostSeed, sectors);
    const auto on_partition = [&](size_t, const filecoin::Request& request) {
      EXPECT_EQ(decode(request, pool)->statement().sectors.size(), 2);
      ++partitions;
    };
    std::vector<int64_t> numbers;
    test::as_a_user([&] {
      ReadThreads threads(options);
      StorageReader reader(threads, rules);
      for (const BadSector& bad : read_window_post(reader, task, on_partition, events, {})) {
        numbers.push_back((bad.is_damaged ? 1 : -1) * int64_t(task.challenges[bad.index].sector.number));
        EXPECT_TRUE(bad.cause.find(folder.path()) != std::string::npos) << bad.cause;
      }
    });
    return numbers;
  }

  const fs::path troubled = folder / "troubled";
  std::vector<StoredSector> sectors = test::store_sectors(std::array{folder / "sound", troubled}, kWindow2k, 8, pool);
  ReadOptions options;
  size_t partitions = 0;
};

using Verdicts = std::vector<int64_t>;

TEST_F(Reading, EvidenceAboutASectorNeedsNoLastResort) {
  test::damage_four(sectors);
  fs::remove(sectors[4].files.replica);
  fs::remove_all(sectors[4].files.cache);
  fs::remove(sectors[5].files.replica);
  EXPECT_EQ(verdicts(kPatientRules), (Verdicts{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(partitions, 1);
}

TEST_F(Reading, AMountOfOnlyTheReplicasOrTheCachesIsAwaitedThoughItsMountPointHoldsAFile) {
  sector_policy::Rules rules = kPatientRules;
  rules.last_resort = 300ms;
  for (const char* part : {"sealed", "cache"}) {
    const test::Outage outage(test::Outage::empty_mount_point, troubled / part);
    test::spill(troubled / part / "NOT_MOUNTED", "");
    EXPECT_EQ(verdicts(rules), (Verdicts{-1, -3, -5, -7})) << part;
    fs::remove(troubled / part / "NOT_MOUNTED");
  }
}

TEST_F(Reading, StorageThatIsFixedAfterManyTriesGivesEveryPartition) {
  for (const auto kind : {test::Outage::unreadable_folder, test::Outage::empty_mount_point}) {
    std::optional<test::Outage> outage(std::in_place, kind, troubled);
    std::atomic<int> failures = 0;
    options.read_sector = [&](const Challenge& challenge, const Compute& compute) {
      SectorReply reply = read_sector(challenge, compute);
      if (reply.outcome != Outcome::good && ++failures == 400) outage.reset();
      return reply;
    };
    int reports = 0;
    EXPECT_EQ(verdicts(kPatientRules, {.on_trouble = [&](const std::string&) { ++reports; }}), Verdicts()) << kind;
    EXPECT_EQ(std::exchange(partitions, 0), 4);
    EXPECT_EQ(reports, 1);
  }
}

TEST_F(Reading, AtTheLastResortWhatIsUnreadableIsNamedWithWhatIsDamaged) {
  test::wipe(sectors[3].files.replica);
  sector_policy::Rules rules = kPatientRules;
  rules.last_resort = 300ms;
  for (const auto kind : {test::Outage::unreadable_folder, test::Outage::empty_mount_point}) {
    const test::Outage outage(kind, troubled);
    const Clock::time_point began = Clock::now();
    EXPECT_EQ(verdicts(rules), (Verdicts{-1, -3, 4, -5, -7})) << kind;
    EXPECT_GE(Clock::now() - began, rules.last_resort);
  }
}

TEST_F(Reading, OneSectorThatTheSystemRefusesIsNeverCalledDamaged) {
  permissions(sectors[2].files.replica, fs::perms::none);
  sector_policy::Rules rules = kPatientRules;
  rules.last_resort = 300ms;
  EXPECT_EQ(verdicts(rules), (Verdicts{-3}));
}

TEST_F(Reading, AWinningPoStFailsForEachTroubleAndJoinsItsPartsOtherwise) {
  const auto read = [&](const StoredSector& sector, Clock::duration timeout = 1h) {
    ReadThreads threads(options);
    return read_winning_post(threads, {kWinning2k, 1000, test::kPostSeed, {sector, sector}}, timeout, {});
  };
  EXPECT_EQ(decode(read(sectors[4]), pool)->statement().sectors[0].comm_r, sectors[4].comm_r);

  test::damage_four(sectors);
  for (size_t i = 0; i < 4; ++i)
    EXPECT_TRUE(test::fails([&] { read(sectors[i]); }, Fault::input, {"cannot be proved"}));
  for (const auto kind : {test::Outage::unreadable_folder, test::Outage::empty_mount_point}) {
    const test::Outage outage(kind, troubled);
    test::as_a_user([&] { EXPECT_TRUE(test::fails([&] { read(sectors[4]); }, Fault::system, {"sector 5", "p_aux"})); });
  }
  Mounts mounts;
  mounts.kill(troubled);
  options = mounts.options();
  EXPECT_TRUE(test::fails([&] { read(sectors[4], 10ms); }, Fault::system, {"no answer in 0.01 s"}));
}

}  // namespace
}  // namespace filprove::storage
