#include "server/lotus/sector_reader.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/pause.hpp"
#include "base/resources.hpp"
#include "base/run_together.hpp"
#include "filecoin/post/post.hpp"
#include "server/lotus/miner_api.hpp"

namespace filprove::server::lotus {
namespace {

namespace policy = storage::sector_policy;
using filecoin::CircuitId;

constexpr const char* kNoCopy = "the miner's index has no copy of it";

// No answer to such a call could be right, and the sectors must not be blamed for that.
void require_sense(const PostCall& call, CircuitId circuit) {
  if (call.sectors.empty() || call.sectors.size() > circuit.max_sectors()) {
    fail(Fault::input, "the call has {} sectors, and {} takes from 1 to {}", call.sectors.size(), circuit.name(),
         circuit.max_sectors());
  }
  const size_t leaves = filecoin::post::Shape(circuit).openings_per_sector();
  for (const Challenge& sector : call.sectors) {
    if (sector.leaves.size() == leaves) continue;
    fail(Fault::input, "sector {} has {} challenges instead of {}", sector.sector, sector.leaves.size(), leaves);
  }
}

std::vector<StoragePath> look_up(MinerApi& api, const PostCall& call, const Challenge& sector) {
  try {
    return api.find_sector({call.miner, sector.sector}, sector.is_updated);
  } catch (const Error& error) {
    fail(error.fault(), "the miner does not say where sector {} is: {}", sector.sector, error.what());
  }
}

Bytes read_from_any_copy(const ApiInfo& miner, const Settings& settings, const PostCall& call, CircuitId circuit,
                         const std::stop_token& stop) {
  const Challenge& sector = call.sectors.front();
  std::vector<std::string> misses;
  for (int tries = 0; tries < policy::kWinningTries; ++tries) {
    MinerApi api(miner, stop);
    const std::vector<StoragePath> places = look_up(api, call, sector);
    const bool is_remote = !settings.is_own_address(api.address());
    std::vector<VanillaReply> replies(places.size());
    run_together(places.size(), stop, [&](size_t i, std::stop_source& all) {
      replies[i] = StorageClient(miner.token, is_remote, all.get_token())
                       .read(places[i].url, call, sector, circuit, PathCheck::hash, settings.rules.read_timeout);
      if (!replies[i].proof.empty()) all.request_stop();
    });
    misses.assign(places.empty() ? 1 : 0, kNoCopy);
    for (size_t i = 0; i < places.size(); ++i) {
      if (!replies[i].proof.empty()) return std::move(replies[i].proof);
      misses.push_back(fmt::format("{}: {}", without_password(places[i].url), replies[i].trouble));
    }
  }
  fail(Fault::system, "sector {} cannot be read: {}", sector.sector, fmt::join(misses, "; "));
}

}  // namespace

// One of the `parallel_reads`, while it lives.
class SectorReader::Turn {
 public:
  Turn(SectorReader& reader, const std::stop_token& stop) : reader_(reader) {
    std::unique_lock lock(reader.mutex_);
    if (!reader.turn_ended_.wait(lock, stop, [&] { return reader.free_turns_ > 0; }))
      fail(Fault::cancelled, "the call was cancelled");
    --reader.free_turns_;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::lock_guard lock(reader_.mutex_);
    ++reader_.free_turns_;
    reader_.turn_ended_.notify_one();
  }

 private:
  SectorReader& reader_;
};

// Carries out the policy's steps for one call. While readers run, the record's mutex also guards `progress_` and
// `troubles_`.
class SectorReader::WindowReading {
 public:
  WindowReading(SectorReader& reader, const ApiInfo& miner, const PostCall& call, CircuitId circuit, PathCheck paths,
                std::stop_token stop)
      : reader_(reader),
        rules_(reader.settings_.rules),
        miner_(miner),
        call_(call),
        circuit_(circuit),
        paths_(paths),
        stop_(std::move(stop)),
        progress_{Clock::now()},
        record_(reader.deadlines_.of(call, progress_.began)),
        proofs_(call.sectors.size()) {
    for (const Challenge& sector : call.sectors) progress_.sectors.push_back({sector.sector});
  }

  Vanillas run() {
    find_more_copies();
    while (true) {
      const policy::Step step = next_step();
      if (step.action == policy::Step::Action::prove) return {std::move(proofs_)};
      if (step.action == policy::Step::Action::read) {
        read(step);
      } else if (step.action == policy::Step::Action::fail) {
        fail_for(step.unreadable);
      } else if (!find_more_damage() && !find_more_copies()) {
        return skip(step);
      }
    }
  }

 private:
  policy::Step next_step() const {
    const std::lock_guard lock(record_->mutex);
    return policy::decide(rules_, record_->deadline, progress_, Clock::now());
  }

  // Each of the threads has a client of its own from `connect`, and gives up when `work` returns false.
  template <class Connect, class Work>
  void share_out(size_t count, const Connect& connect, const Work& work) {
    std::atomic<size_t> next = 0;
    run_together(std::min(count, reader_.settings_.parallel_reads), stop_, [&](size_t, std::stop_source& all) {
      auto client = connect(all.get_token());
      for (size_t taken = next++; taken < count; taken = next++) {
        if (!work(client, taken, all.get_token())) return;
      }
    });
  }

  // Of the sectors that are not read. One may have moved meanwhile. And if the miner does not answer, it is our own
  // network that has gone.
  bool find_more_copies() {
    std::vector<size_t> unread(proofs_.size());
    std::iota(unread.begin(), unread.end(), 0);
    std::erase_if(unread, [&](size_t i) { return progress_.sectors[i].is_read; });
    bool has_found = false;
    const auto connect = [&](const std::stop_token& stop) { return MinerApi(miner_, stop); };
    share_out(unread.size(), connect, [&](MinerApi& api, size_t taken, const std::stop_token&) {
      const std::vector<StoragePath> places = look_up(api, call_, call_.sectors[unread[taken]]);
      if (taken == 0) miner_is_remote_ = !reader_.settings_.is_own_address(api.address());
      const std::lock_guard lock(record_->mutex);
      std::vector<policy::Copy>& copies = progress_.sectors[unread[taken]].copies;
      for (const StoragePath& place : places) {
        const size_t source = record_->source_at(place);
        if (std::ranges::count(copies, source, &policy::Copy::source) != 0) continue;
        copies.push_back({source});
        has_found = true;
      }
      return true;
    });
    return has_found;
  }

  // The miner starts again after each answer with skipped sectors, so that answer should name them all.
  bool find_more_damage() {
    if (std::exchange(paths_, PathCheck::hash) == PathCheck::hash) return false;
    std::atomic<bool> has_found = false;
    ThreadPool(usable_cores()).for_each(proofs_.size(), [&](size_t i) {
      if (!progress_.sectors[i].is_read) return;
      if (check_vanilla(proofs_[i], call_.sectors[i], circuit_, paths_).outcome == policy::Outcome::good) return;
      progress_.sectors[i].is_read = false;
      has_found = true;
    });
    return has_found;
  }

  void read(const policy::Step& step) {
    pause_for(std::chrono::ceil<std::chrono::milliseconds>(step.pause), stop_);
    const Clock::time_point began = Clock::now();
    const auto connect = [&](const std::stop_token& stop) {
      return StorageClient(miner_.token, miner_is_remote_, stop);
    };
    share_out(step.reads.size(), connect, [&](StorageClient& client, size_t taken, const std::stop_token& stop) {
      const Turn turn(reader_, stop);
      return read_unless_stalled(client, step.reads[taken], began);
    });
  }

  bool read_unless_stalled(StorageClient& client, const policy::Read& read, Clock::time_point step_began) {
    std::unique_lock lock(record_->mutex);
    if (record_->deadline.has_stalled_since(step_began)) return false;
    const size_t index = progress_.sectors[read.sector].copies[read.copy].source;
    const std::string host = record_->sources[index].place.url;
    const Challenge sector = read.is_control ? record_->sources[index].served : call_.sectors[read.sector];
    lock.unlock();

    const Clock::time_point began = Clock::now();
    VanillaReply reply = read.is_control ? client.read_at_random(host, call_, sector, circuit_, read.timeout)
                                         : client.read(host, call_, sector, circuit_, paths_, read.timeout);
    lock.lock();
    policy::note_reply(rules_, record_->deadline, progress_, read, {reply.outcome, began, Clock::now()});
    if (reply.outcome != policy::Outcome::good) {
      record_->sources[index].trouble = reply.trouble;
      if (!read.is_control) troubles_[{read.sector, index}] = reply.trouble;
    } else if (!read.is_control) {
      record_->sources[index].served = sector;
      proofs_[read.sector] = std::move(reply.proof);
    }
    return true;
  }

  // Under the lock. A copy that was never asked for has its disk's trouble.
  std::string misses_of(size_t sector) const {
    std::vector<std::string> misses;
    for (const policy::Copy& copy : progress_.sectors[sector].copies) {
      const DeadlineRecord::Source& source = record_->sources[copy.source];
      const auto own = troubles_.find({sector, copy.source});
      const std::string& trouble = own != troubles_.end() ? own->second : source.trouble;
      misses.push_back(
          fmt::format("{}: {}", without_password(source.place.url), trouble.empty() ? "other storage hangs" : trouble));
    }
    return misses.empty() ? kNoCopy : fmt::to_string(fmt::join(misses, "; "));
  }

  // Under the lock.
  void blame_sources_of(const std::vector<size_t>& sectors) {
    const Clock::time_point now = Clock::now();
    for (const size_t sector : sectors) {
      for (const policy::Copy& copy : progress_.sectors[sector].copies) {
        if (record_->deadline.sources[copy.source].failing_since) record_->sources[copy.source].blamed_at = now;
      }
    }
  }

  [[noreturn]] void fail_for(const std::vector<size_t>& unreadable) {
    const std::lock_guard lock(record_->mutex);
    blame_sources_of(unreadable);
    fail(Fault::system, "{} of {} sectors cannot be read, although they may be intact. The first is sector {}: {}",
         unreadable.size(), proofs_.size(), call_.sectors[unreadable.front()].sector, misses_of(unreadable.front()));
  }

  Vanillas skip(const policy::Step& step) {
    const std::lock_guard lock(record_->mutex);
    blame_sources_of(step.unreadable);
    Vanillas vanillas;
    for (const size_t i : step.bad) vanillas.bad[call_.sectors[i].sector] = misses_of(i);
    for (const size_t i : step.unreadable) {
      vanillas.bad[call_.sectors[i].sector] =
          "as a last resort, so that the other sectors can be proved: " + misses_of(i);
    }
    return vanillas;
  }

  SectorReader& reader_;
  const policy::Rules& rules_;
  const ApiInfo& miner_;
  const PostCall& call_;
  const CircuitId circuit_;
  PathCheck paths_;
  const std::stop_token stop_;

  policy::Call progress_;
  const std::shared_ptr<DeadlineRecord> record_;
  std::vector<Bytes> proofs_;
  std::map<std::pair<size_t, size_t>, std::string> troubles_;  // by sector and source
  bool miner_is_remote_ = true;
};

Vanillas SectorReader::read(const ApiInfo& miner, const PostCall& call, CircuitId circuit, PathCheck paths,
                            const std::stop_token& stop) {
  require_sense(call, circuit);
  if (circuit.kind == filecoin::Kind::window_post) return WindowReading(*this, miner, call, circuit, paths, stop).run();
  return {{read_from_any_copy(miner, settings_, call, circuit, stop)}};
}

void SectorReader::note_error(const PostCall& call, Clock::time_point began) {
  const std::shared_ptr<DeadlineRecord> record = deadlines_.of(call, began);
  const std::lock_guard lock(record->mutex);
  policy::note_error(settings_.rules, record->deadline, began, Clock::now());
}

}  // namespace filprove::server::lotus
