#include "server/lotus/sector_reader.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

#include "base/pause.hpp"
#include "base/resources.hpp"
#include "filecoin/post/post.hpp"
#include "server/lotus/miner_api.hpp"

namespace filprove::server::lotus {
namespace {

using namespace std::chrono_literals;
using filecoin::CircuitId;
using End = HttpReply::End;

constexpr auto kPauseBeforeSecondTry = 1s;

// A miner that gets an error asks again each epoch. After a longer gap than this, it is another deadline.
constexpr auto kLongestGapInAnAbsence = 10min;

// A disk or host that lets this many reads in a row time out is not asked again, or a full partition on it would take
// hours. It is at least two whole waves of readers.
constexpr size_t kLeastSilenceToGiveUp = 64;

// What is known of one sector.
struct Finding {
  Bytes proof;
  std::vector<std::string> misses;
  bool may_be_our_fault = false;

  void add(Finding other) {
    if (proof.empty()) proof = std::move(other.proof);
    misses.insert(misses.end(), other.misses.begin(), other.misses.end());
    may_be_our_fault = may_be_our_fault || other.may_be_our_fault;
  }
};

// In words that follow "the vanilla proof"; empty if it is good.
std::string fault_of(ByteView bytes, const Challenge& challenge, CircuitId circuit, Care care) {
  namespace post = filecoin::post;
  try {
    const post::SectorProof proof = post::read_sector_proof(bytes, circuit);
    if (proof.number != challenge.sector) return fmt::format("is for sector {}", proof.number);
    if (proof.comm_r.le_bytes() != challenge.comm_r) return "is not of the replica that the sector's SealedCID names";
    if (!std::ranges::equal(proof.openings, challenge.leaves, {}, &filecoin::Opening::index)) {
      return "opens other leaves than the challenged ones";
    }
    return std::string(care == Care::thorough ? post::first_violation(post::Shape(circuit), proof) : "");
  } catch (const Error& error) {
    return error.what();
  }
}

bool is_own_trouble(const HttpReply& reply) {
  return reply.end == End::own_trouble || reply.status == 401 || reply.status == 403 || reply.status == 429;
}

// A storage host says 500 of a sector that is missing or damaged, and nothing of one on a stuck disk.
bool is_about_the_sector(const HttpReply& reply) {
  return reply.status == 200 || reply.status == 500 || reply.end == End::timed_out;
}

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

// Runs work(0) ... work(count − 1), each on a thread of its own. The first that fails stops the others, and is thrown.
void run_together(size_t count, const std::stop_token& stop,
                  const std::function<void(size_t, std::stop_source&)>& work) {
  std::stop_source all;
  const std::stop_callback stops_all(stop, [&] { all.request_stop(); });
  std::exception_ptr first;
  const auto run = [&](size_t index) {
    try {
      work(index, all);
    } catch (...) {
      if (all.request_stop()) first = std::current_exception();
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (size_t index = 0; index < count; ++index) threads.emplace_back(run, index);
  threads.clear();
  if (first) std::rethrow_exception(first);
  if (stop.stop_requested()) fail(Fault::cancelled, "the call was cancelled");
}

}  // namespace

// One call's.
class SectorReader::Reading {
 public:
  Reading(SectorReader& reader, const PostCall& call, CircuitId circuit, Care care, std::stop_token stop)
      : reader_(reader),
        call_(call),
        circuit_(circuit),
        care_(care),
        stop_(std::move(stop)),
        findings_(call.sectors.size()) {}

  Vanillas run() {
    if (try_the_missing()) return conclude();
    if (std::exchange(care_, Care::thorough) == Care::quick) drop_the_damaged();
    if (!is_urgent()) pause_for(kPauseBeforeSecondTry, stop_);
    if (try_the_missing()) return conclude();
    MinerApi api(reader_.miner_, stop_);
    look_up(api, call_.sectors.front());  // If that fails, it is our own network that has gone.
    return conclude();
  }

 private:
  bool is_urgent() const { return circuit_.kind == filecoin::Kind::winning_post; }

  void drop_the_damaged() {
    ThreadPool(usable_cores()).for_each(findings_.size(), [&](size_t i) {
      Bytes& proof = findings_[i].proof;
      if (!proof.empty() && !fault_of(proof, call_.sectors[i], circuit_, care_).empty()) proof.clear();
    });
  }

  // Whether none is missing now.
  bool try_the_missing() {
    std::vector<size_t> missing;
    for (size_t i = 0; i < findings_.size(); ++i) {
      if (findings_[i].proof.empty()) missing.push_back(i);
    }
    std::atomic<size_t> next = 0;
    run_together(std::min(missing.size(), reader_.readers_), stop_, [&](size_t, std::stop_source& all) {
      MinerApi api(reader_.miner_, all.get_token());
      for (size_t taken = next++; taken < missing.size(); taken = next++) {
        findings_[missing[taken]] = find(api, call_.sectors[missing[taken]], all.get_token());
      }
    });
    return std::ranges::none_of(findings_, [](const Finding& finding) { return finding.proof.empty(); });
  }

  Finding find(MinerApi& api, const Challenge& sector, const std::stop_token& stop) {
    const std::shared_ptr<void> turn = is_urgent() ? nullptr : reader_.wait_for_turn(stop);
    const std::vector<Place> places = look_up(api, sector);
    if (places.empty()) return {.misses = {"the miner's index has no copy of it"}};
    if (is_urgent()) return ask_all(places, sector, stop);
    Finding finding;
    for (const Place& place : places) {
      if (finding.proof.empty()) finding.add(ask(api, place, sector));
    }
    return finding;
  }

  std::vector<Place> look_up(MinerApi& api, const Challenge& sector) const {
    try {
      return api.find_sector({call_.miner, sector.sector}, sector.is_updated);
    } catch (const Error& error) {
      fail(error.fault(), "the miner does not say where sector {} is: {}", sector.sector, error.what());
    }
  }

  Finding ask_all(const std::vector<Place>& places, const Challenge& sector, const std::stop_token& stop) {
    std::vector<Finding> each(places.size());
    run_together(places.size(), stop, [&](size_t i, std::stop_source& all) {
      MinerApi api(reader_.miner_, all.get_token());
      each[i] = ask(api, places[i], sector);
      if (!each[i].proof.empty()) all.request_stop();
    });
    Finding finding;
    for (Finding& one : each) finding.add(std::move(one));
    return finding;
  }

  Finding ask(MinerApi& api, const Place& place, const Challenge& sector) {
    const auto miss = [&](const std::string& why, bool may_be_ours = false) {
      return Finding{.misses = {fmt::format("{}: {}", place.url, why)}, .may_be_our_fault = may_be_ours};
    };
    if (has_given_up({place.url})) return miss("it cannot be reached", reader_.gives_benefit_of_doubt(place.url));
    if (has_given_up({place.url, place.storage})) return miss("that disk has stopped answering");
    const HttpReply reply = api.read_vanilla(place.url, call_, sector, reader_.timeout_);
    note({place.url}, reply.end == End::not_reached);
    note({place.url, place.storage}, reply.end == End::timed_out);

    if (is_own_trouble(reply)) return miss(reply.trouble, true);
    if (!is_about_the_sector(reply)) {
      if (is_local(place.url) && !is_local(reader_.miner_.url)) {
        return miss(reply.trouble + ". Set RemoteListenAddress in the miner's config to an address that we can reach",
                    true);
      }
      return miss(reply.trouble, reply.end != End::refused && reader_.gives_benefit_of_doubt(place.url));
    }
    reader_.note_reached(place.url);
    if (reply.status != 200) return miss(reply.trouble);
    const std::string fault = fault_of(as_bytes(reply.body), sector, circuit_, care_);
    return fault.empty() ? Finding{Bytes(reply.body.begin(), reply.body.end())} : miss("its vanilla proof " + fault);
  }

  struct Source {
    std::string host, disk;  // or the host as a whole

    auto operator<=>(const Source&) const = default;
  };

  bool has_given_up(const Source& source) {
    const std::lock_guard lock(mutex_);
    return silences_[source] >= std::max(kLeastSilenceToGiveUp, 2 * reader_.readers_);
  }

  void note(const Source& source, bool is_silent) {
    const std::lock_guard lock(mutex_);
    silences_[source] = is_silent ? silences_[source] + 1 : 0;
  }

  Vanillas conclude() {
    Vanillas vanillas;
    for (size_t i = 0; i < findings_.size(); ++i) {
      Finding& finding = findings_[i];
      const uint64_t sector = call_.sectors[i].sector;
      if (!finding.proof.empty()) {
        vanillas.proofs.push_back(std::move(finding.proof));
        continue;
      }
      const std::string why = fmt::to_string(fmt::join(finding.misses, "; "));
      if (finding.may_be_our_fault)
        fail(Fault::system, "sector {} cannot be read, and may well be sound: {}", sector, why);
      vanillas.bad[sector] = why;
    }
    return vanillas;
  }

  SectorReader& reader_;
  const PostCall& call_;
  const CircuitId circuit_;
  Care care_;
  const std::stop_token stop_;
  std::vector<Finding> findings_;

  std::mutex mutex_;
  std::map<Source, size_t> silences_;
};

Vanillas SectorReader::read(const PostCall& call, CircuitId circuit, Care care, const std::stop_token& stop) {
  require_sense(call, circuit);
  return Reading(*this, call, circuit, care, stop).run();
}

// A host that is off looks like one behind a firewall. Errors give the provider time to mend either, but an error
// to the end of the deadline would lose the sectors of all other hosts too.
bool SectorReader::gives_benefit_of_doubt(const std::string& host) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  Absence& absence = absences_.try_emplace(host, Absence{now, now}).first->second;
  if (now - std::exchange(absence.last_seen, now) > kLongestGapInAnAbsence) absence.since = now;
  return now - absence.since < doubt_;
}

void SectorReader::note_reached(const std::string& host) {
  const std::lock_guard lock(mutex_);
  absences_.erase(host);
}

std::shared_ptr<void> SectorReader::wait_for_turn(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!turn_ended_.wait(lock, stop, [&] { return free_turns_ > 0; })) fail(Fault::cancelled, "the call was cancelled");
  --free_turns_;
  lock.unlock();
  return {nullptr, [this](void*) {
            const std::lock_guard own(mutex_);
            ++free_turns_;
            turn_ended_.notify_one();
          }};
}

}  // namespace filprove::server::lotus
