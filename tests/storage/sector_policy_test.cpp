// The rules for skipping sectors, on made-up storage and a clock that the test sets.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "storage/sector_policy.hpp"

namespace filprove::storage::sector_policy::simulation {
namespace {

using namespace std::chrono_literals;
using Action = Step::Action;

constexpr Time kStart(1000h);  // when the miner begins on the deadline
constexpr Duration kForGood = 100h, kQuick = 50ms;

enum class Damage { none, wrong_proof, error, stuck };

struct StoredCopy {
  size_t disk = 0;
  Damage damage = Damage::none;
  Duration read_time = kQuick;
};
using StoredSector = std::vector<StoredCopy>;

// Of the disks from `first_disk` to `last_disk`, which are one host's or one mount.
struct Trouble {
  enum Kind { refuses, drops_packets, gives_errors, hangs, is_flaky, kKinds } kind{};
  size_t first_disk = 0, last_disk = 0;
  Time from = kStart;
  Duration lasts = kForGood;
  double share = 0.5;        // of the reads that fail, if it is flaky
  bool is_only_ours = true;  // The miner itself still reads those disks.

  bool covers(size_t disk) const { return first_disk <= disk && disk <= last_disk; }
  bool holds(size_t disk, Time now) const { return covers(disk) && from <= now && now < from + lasts; }
};

struct Storage {
  size_t disks = 1;
  std::vector<StoredSector> sectors;
  std::vector<Trouble> troubles;
  std::minstd_rand random{1};  // NOLINT(bugprone-random-generator-seed): a run must be repeatable

  Reply read(const StoredCopy& copy, Duration timeout, Time now) {
    Time ended = now + copy.read_time;
    for (const Trouble& trouble : troubles) {
      if (!trouble.holds(copy.disk, now)) continue;
      const bool fails_by_chance = trouble.kind == Trouble::is_flaky && double(random() % 1000) < 1000 * trouble.share;
      if (trouble.kind == Trouble::refuses) return {Outcome::unreachable, now, now + 1ms};
      if (trouble.kind == Trouble::drops_packets) return {Outcome::unreachable, now, now + 5s};
      if (trouble.kind == Trouble::gives_errors || fails_by_chance) return {Outcome::failed, now, now + kQuick};
      if (trouble.kind == Trouble::hangs) ended = std::max(ended, trouble.from + trouble.lasts);
    }
    if (copy.damage == Damage::stuck || ended > now + timeout) return {Outcome::timed_out, now, now + timeout};
    if (copy.damage == Damage::none) return {Outcome::good, now, ended};
    return {copy.damage == Damage::error ? Outcome::failed : Outcome::wrong, now, ended};
  }
};

using Numbers = std::vector<size_t>;

// What a miner has once each of its partitions is answered.
struct Answer {
  Numbers skipped;
  bool has_failed = false;
};

// The daemon's part, for one deadline. The partitions of a try share the readers.
class Prover {
 public:
  Prover(Storage& storage, size_t readers) : storage_(storage), readers_(readers) {}

  Time now = kStart;
  std::optional<Deadline> deadline;
  size_t timeouts = 0;

  Answer answer(const Numbers& sectors, size_t partition_size) {
    if (!deadline) deadline = Deadline{.first_call = now, .sources = std::vector<Source>(storage_.disks)};
    partitions_.clear();
    for (size_t i = 0; i < sectors.size(); ++i) {
      if (i % partition_size == 0) partitions_.push_back({.call = {now}});
      Sector& sector = partitions_.back().call.sectors.emplace_back(Sector{sectors[i]});
      for (const StoredCopy& copy : storage_.sectors[sectors[i]]) sector.copies.push_back({copy.disk});
    }
    Answer answer;
    while (true) {
      Time next = Time::max();
      for (Partition& partition : partitions_) {
        advance(partition, answer);
        if (!partition.is_answered && partition.step_begins > now) next = std::min(next, partition.step_begins);
      }
      const auto first = std::ranges::min_element(reading_, {}, [](const Reading& one) { return one.reply.ended; });
      if (first != reading_.end() && first->reply.ended <= next) {
        now = first->reply.ended;
        timeouts += first->reply.outcome == Outcome::timed_out ? 1 : 0;
        note_reply(rules_, *deadline, first->partition->call, first->read, first->reply);
        --first->partition->under_way;
        reading_.erase(first);
      } else if (next != Time::max()) {
        now = next;
      } else {
        std::ranges::sort(answer.skipped);
        return answer;
      }
    }
  }

 private:
  struct Partition {
    Call call;
    Step step;
    Time step_begins;
    size_t begun = 0, under_way = 0;
    bool is_answered = false;
  };
  struct Reading {
    Partition* partition;
    Read read;
    Reply reply;
  };

  void advance(Partition& partition, Answer& answer) {
    if (partition.is_answered || partition.step_begins > now) return;
    const bool is_over =
        partition.begun == partition.step.reads.size() || deadline->has_stalled_since(partition.step_begins);
    if (is_over && partition.under_way != 0) return;
    if (is_over) take_next_step(partition, answer);
    while (partition.step_begins <= now && partition.begun < partition.step.reads.size() &&
           reading_.size() < readers_) {
      const Read& read = partition.step.reads[partition.begun++];
      const StoredCopy& copy = storage_.sectors[partition.call.sectors[read.sector].number][read.copy];
      reading_.push_back(
          {&partition, read, storage_.read(read.is_control ? StoredCopy{copy.disk} : copy, read.timeout, now)});
      ++partition.under_way;
    }
  }

  void take_next_step(Partition& partition, Answer& answer) {
    const Step& step = partition.step = decide(rules_, *deadline, partition.call, now);
    partition.step_begins = now + step.pause;
    partition.begun = 0;
    partition.is_answered = step.action != Action::read;
    if (step.action == Action::fail) {
      answer.has_failed = true;
      note_error(rules_, *deadline, partition.call.began, now);
    }
    if (step.action != Action::skip) return;
    for (const Numbers* list : {&step.bad, &step.unreadable}) {
      for (const size_t index : *list) answer.skipped.push_back(partition.call.sectors[index].number);
    }
  }

  const Rules rules_;
  Storage& storage_;
  const size_t readers_;
  std::vector<Partition> partitions_;
  std::vector<Reading> reading_;
};

// lotus-miner's part, from storage/wdpost. It has 40 minutes: a deadline's randomness is known 10 before it opens.
struct Miner {
  size_t readers = 32, partition_size = 2349;
  std::optional<Duration> check_time;  // if it reads each sector itself before each try
  bool can_prove = false;

  struct Try {
    Time ended;
    Answer answer;
  };
  struct Result {
    Numbers proved;  // none, if the deadline is lost
    Time first_call, ended;
    bool is_its_own_proof = false;
    std::vector<Try> tries;
    Duration longest_try{};
    std::optional<Time> withdrawn_until;
    size_t timeouts = 0;
  };

  static bool can_read(const Storage& storage, size_t sector, Time now) {
    return std::ranges::any_of(storage.sectors[sector], [&](const StoredCopy& copy) {
      const auto hinders = [&](const Trouble& one) { return !one.is_only_ours && one.holds(copy.disk, now); };
      return copy.damage != Damage::error && std::ranges::none_of(storage.troubles, hinders);
    });
  }

  Result run(Storage storage) const {
    constexpr Time kClose = kStart + 40min;
    constexpr Duration kEpoch = 30s, kOurProof = 1min, kItsOwnProof = 10min;
    Prover prover(storage, readers);
    Time& now = prover.now;
    Result result;
    for (Numbers skipped; now < kClose;) {
      now += check_time.value_or(0s);
      Numbers sectors;
      for (size_t i = 0; i < storage.sectors.size(); ++i) {
        if (std::ranges::count(skipped, i) == 0 && (!check_time || can_read(storage, i, now))) sectors.push_back(i);
      }
      if (sectors.empty()) break;
      if (prover.deadline && prover.deadline->is_withdrawn(now)) {
        result.is_its_own_proof = can_prove;
        if (can_prove) {
          std::erase_if(sectors, [&](size_t sector) { return !can_read(storage, sector, now); });
          now += kItsOwnProof;
          if (now < kClose) result.proved = sectors;
          break;
        }
        now = *prover.deadline->withdrawn_until;
      }
      const Time began = now;
      const Answer answer = prover.answer(sectors, partition_size);
      result.tries.push_back({now, answer});
      result.longest_try = std::max(result.longest_try, now - began);
      skipped.insert(skipped.end(), answer.skipped.begin(), answer.skipped.end());
      if (!answer.skipped.empty()) continue;
      if (!answer.has_failed) {
        now += kOurProof;
        if (now < kClose) result.proved = sectors;
        break;
      }
      skipped.clear();
      now += kEpoch - (now - kStart) % kEpoch;
    }
    result.ended = now;
    result.timeouts = prover.timeouts;
    if (prover.deadline) result.first_call = prover.deadline->first_call;
    if (prover.deadline) result.withdrawn_until = prover.deadline->withdrawn_until;
    return result;
  }
};

// Sector i is on disk i / `each`.
Storage sound_storage(size_t disks, size_t each, std::vector<Trouble> troubles = {}) {
  Storage storage{.disks = disks, .troubles = std::move(troubles)};
  for (size_t i = 0; i < disks * each; ++i) storage.sectors.push_back({{i / each}});
  return storage;
}

Storage with_sector(Storage storage, StoredSector first) {
  storage.sectors.front() = std::move(first);
  return storage;
}

TEST(SectorPolicy, EachTroubleHasItsAnswer) {
  using enum Trouble::Kind;
  struct Row {
    const char* what;
    Storage storage;
    bool begins_with_an_error;
    size_t skipped;
    Duration from, to;  // between which the miner has its proof, a minute after the last try
  };
  const Storage two = sound_storage(2, 100);
  const auto troubled = [](Trouble trouble) { return sound_storage(2, 100, {trouble}); };
  for (const Row& row : std::vector<Row>{
           {"nothing is wrong", two, false, 0, 1min, 61s},
           {"a host refuses for 5 s", troubled({.kind = refuses, .lasts = 5s}), false, 0, 1min, 70s},
           {"a host refuses for 15 s", troubled({.kind = refuses, .lasts = 15s}), true, 0, 1min, 2min},
           {"a host fails all for 2 minutes", troubled({.kind = gives_errors, .lasts = 2min}), true, 0, 3min, 4min},
           {"a host fails half at random", troubled({is_flaky}), false, 0, 1min, 2min},
           {"a host stalls for 3 minutes", troubled({.kind = hangs, .lasts = 3min}), true, 0, 4min, 5min},
           {"it stalls midway", troubled({.kind = hangs, .from = kStart + 1ms, .lasts = 4min}), true, 0, 5min, 6min},
           {"a host refuses for good", troubled({refuses}), true, 100, 16min, 17min},
           {"a host is behind a firewall", troubled({drops_packets}), true, 100, 16min, 17min},
           {"a host fails all for good", troubled({gives_errors}), true, 100, 16min, 17min},
           {"a host hangs for good", troubled({hangs}), true, 100, 16min, 19min},
           {"all hosts refuse for 20 minutes", troubled({refuses, 0, 1, kStart, 20min}), true, 0, 21min, 22min},
           {"a sector has no copy", with_sector(two, {}), false, 1, 1min, 62s},
           {"a sector's proof is wrong", with_sector(two, {{0, Damage::wrong_proof}}), false, 1, 1min, 63s},
           {"a sector gives errors", with_sector(two, {{0, Damage::error}}), false, 1, 75s, 80s},
           {"a sector is stuck", with_sector(two, {{0, Damage::stuck}}), false, 1, 8min, 9min},
           {"a sector takes 3 minutes", with_sector(two, {{0, Damage::none, 3min}}), false, 0, 7min, 8min},
           {"one of two copies is stuck", with_sector(two, {{0, Damage::stuck}, {1}}), false, 0, 2min, 3min},
           {"a disk's only sector fails", with_sector(sound_storage(2, 1), {{0, Damage::error}}), true, 1, 16min,
            17min},
       }) {
    SCOPED_TRACE(row.what);
    const Miner::Result result = Miner().run(row.storage);
    EXPECT_EQ(result.tries.front().answer.has_failed, row.begins_with_an_error);
    EXPECT_EQ(result.proved.size(), row.storage.sectors.size() - row.skipped);
    EXPECT_GE((result.ended - kStart) / 1s, row.from / 1s);
    EXPECT_LE((result.ended - kStart) / 1s, row.to / 1s);
  }
}

TEST(SectorPolicy, AHostWithManyDisksThatHangsIsAnsweredWithinMinutes) {
  for (const size_t disks : {24, 200}) {
    const Miner::Result result = Miner().run(sound_storage(disks + 1, 90, {{Trouble::hangs, 0, disks - 1}}));
    EXPECT_TRUE(result.tries.front().answer.has_failed);
    EXPECT_LE((result.tries.front().ended - kStart) / 1s, 121) << disks;
    EXPECT_EQ(result.proved.size(), 90) << disks;
    if (disks == 24) {
      EXPECT_LE(result.longest_try, 4min + 1s);
      EXPECT_LE(result.timeouts, 300);
    }
  }
}

TEST(SectorPolicy, LastingTroubleLetsAMinerProveByItselfEvenIfItsChecksAreSlow) {
  for (const Duration check_time : {0min, 1min, 5min}) {
    const Miner::Result result =
        Miner{.check_time = check_time, .can_prove = true}.run(sound_storage(2, 10, {{Trouble::refuses}}));
    EXPECT_TRUE(result.is_its_own_proof);
    EXPECT_EQ(result.proved.size(), 20);
    EXPECT_LE(result.withdrawn_until, result.first_call + 15min);
  }
}

TEST(SectorPolicy, AHostThatRestartsAfterTheLastResortHasBegunKeepsItsSectors) {
  const Miner::Result result =
      Miner().run(sound_storage(3, 10, {{Trouble::refuses}, {Trouble::refuses, 1, 1, kStart + 15min, 15s}}));
  EXPECT_EQ(result.proved.size(), 20);
}

struct Scenario {
  Storage storage;
  Miner miner;
};

Scenario random_scenario(unsigned seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](size_t count) { return size_t(random() % count); };
  const auto one_of = [&]<class T>(std::initializer_list<T> values) { return std::data(values)[below(values.size())]; };

  const size_t hosts = 1 + below(3), disks_each = 1 + below(2);
  Storage storage{.disks = hosts * disks_each, .random = std::minstd_rand(seed + 1)};
  storage.sectors.resize(2 + below(9));
  for (StoredSector& sector : storage.sectors) {
    sector.resize(below(100) == 0 ? 0 : below(5) == 0 && storage.disks > 1 ? 2 : 1);
    size_t disk = below(storage.disks);
    for (StoredCopy& copy : sector) {
      copy = {disk, below(25) == 0 ? Damage(1 + below(3)) : Damage::none,
              below(100) == 0 ? 70s : kQuick * int(1 + below(20))};
      disk = (disk + 1 + below(std::max<size_t>(storage.disks - 1, 1))) % storage.disks;
    }
  }
  storage.troubles.resize(one_of({0, 1, 1, 1, 2}));
  for (Trouble& trouble : storage.troubles) {
    const bool is_of_a_host = below(3) != 0;
    const size_t first = is_of_a_host ? below(hosts) * disks_each : below(storage.disks);
    trouble = {Trouble::Kind(below(Trouble::kKinds)),
               first,
               is_of_a_host ? first + disks_each - 1 : first,
               kStart + one_of({0ms, 0ms, 100ms, 500ms, 2'000ms, 30'000ms, 180'000ms}),
               one_of({Duration(3s), Duration(15s), Duration(2min), Duration(3min), Duration(8min), kForGood}),
               one_of({0.1, 0.5, 0.9}),
               below(3) != 0};
  }
  Miner miner{.readers = one_of({2U, 4U, 32U}), .partition_size = one_of({3U, 2349U}), .can_prove = below(2) == 0};
  if (below(4) != 0) miner.check_time = one_of({0s, 30s, 120s});
  return {std::move(storage), miner};
}

TEST(SectorPolicy, InManyDeadlinesNoSoundSectorIsSkippedEarlyAndNoneIsLostThatCanBeSaved) {
  size_t with_early_skips = 0, with_last_resorts = 0, with_own_proofs = 0;
  for (unsigned seed = 0; seed < 100'001; ++seed) {
    const auto [storage, miner] = random_scenario(seed);
    const Miner::Result result = miner.run(storage);

    // A sector can be saved if a sound copy is on a disk whose troubles pass, unless the miner itself leaves it out.
    // A copy that is slower than the read timeout may be skipped when other trouble brings on the last resort.
    const auto has_copy = [&](size_t sector, auto is_wanted) {
      return std::ranges::any_of(storage.sectors[sector], [&](const StoredCopy& copy) {
        return copy.damage == Damage::none && is_wanted(copy);
      });
    };
    const auto is_sound = [&](size_t sector) { return has_copy(sector, [](const StoredCopy&) { return true; }); };
    const auto can_be_saved = [&](size_t sector) {
      return has_copy(sector, [&](const StoredCopy& copy) {
        return copy.read_time < 1min &&
               std::ranges::none_of(
                   storage.troubles,
                   [&](const Trouble& trouble) {
                     const bool misleads_the_miner =
                         !trouble.is_only_ours && (miner.check_time || result.is_its_own_proof);
                     return trouble.covers(copy.disk) && (trouble.lasts == kForGood || misleads_the_miner);
                   });
      });
    };

    bool has_early_skip = false, has_last_resort = false;
    for (const auto& [ended, answer] : result.tries) {
      const bool is_early = ended < result.first_call + 15min,
                 skips_sound = std::ranges::any_of(answer.skipped, is_sound);
      ASSERT_FALSE(is_early && skips_sound) << "seed " << seed;
      has_early_skip = has_early_skip || (is_early && !answer.skipped.empty());
      has_last_resort = has_last_resort || skips_sound;
    }
    for (size_t sector = 0; sector < storage.sectors.size(); ++sector) {
      ASSERT_TRUE(!can_be_saved(sector) || std::ranges::count(result.proved, sector) == 1)
          << "seed " << seed << ", sector " << sector;
    }
    with_early_skips += has_early_skip ? 1 : 0;
    with_last_resorts += has_last_resort ? 1 : 0;
    with_own_proofs += result.is_its_own_proof ? 1 : 0;
  }
  EXPECT_GT(std::min({with_early_skips, with_last_resorts, with_own_proofs}), 1000);
}

}  // namespace
}  // namespace filprove::storage::sector_policy::simulation
