#include "engine/room.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace filprove::engine {
namespace {

// A key that no job waits for takes RAM only from one that had been idle this long at its last use. Otherwise a
// WindowPoSt each half hour would have a sealing key pinned anew as often.
constexpr auto kLongIdle = std::chrono::minutes(10);

enum class NeededBy { nobody, later_job, own_job, earlier_job };

// Tries out who would have to go, before any of them is told to.
class Search {
 public:
  Search(const Options& options, MemoryHolders holders, const Need& need, Clock::time_point now)
      : options_(options),
        holders_(holders),
        need_(need),
        displace_(need.job != nullptr ? need.job->options.displace : Displace::idle_keys),
        now_(now),
        witness_bytes_(holders.witnesses.lent_bytes()) {}

  RoomFound run() {
    if (fits_card() && fits_host()) return {Room::free};
    count_on_those_that_are_going();
    list_candidates();

    const bool takes_from_jobs = displace_ == Displace::later_jobs;
    free_card(NeededBy::nobody);
    if (takes_from_jobs) free_card(NeededBy::later_job);
    free_host(NeededBy::nobody);
    if (takes_from_jobs) {
      take_witnesses();
      free_host(NeededBy::later_job);
    }
    free_host(NeededBy::own_job);
    if (!fits_card() || !fits_host()) return {.retry_at = found_.retry_at};

    spare_the_needless();
    found_.room = Room::coming;
    for (CardCopy& copy : holders_.keys.on_cards) {
      if (going_.contains(&copy)) found_.card_copies.push_back(&copy);
    }
    for (HostCopy& copy : holders_.keys.on_host) {
      if (going_.contains(&copy)) found_.host_copies.push_back(&copy);
    }
    return found_;
  }

 private:
  struct Candidate {
    const KeyCopy* copy;
    const CardCopy* on_card;  // null for a host copy
    NeededBy needed_by;
  };

  bool goes(const CardCopy& copy) const { return going_.contains(&copy) || going_.contains(copy.host); }
  bool is_in_the_vram(const CardCopy& copy) const { return copy.lane == need_.card_copy->lane && !goes(copy); }

  bool fits_card() const {
    if (need_.card_copy == nullptr) return true;
    uint64_t bytes = need_.card_copy->plan.device_bytes;
    for (const CardCopy& copy : holders_.keys.on_cards) bytes += is_in_the_vram(copy) ? copy.plan.device_bytes : 0;
    return bytes <= need_.lane_vram;
  }

  // A host copy leaves room for the witnesses of its key's next job, which would otherwise push a key out again.
  bool fits_host() const {
    uint64_t bytes = witness_bytes_;
    if (need_.host_copy != nullptr) bytes = std::max(bytes, need_.host_copy->origin->demand.job_witness_bytes());
    for (const CardCopy& copy : holders_.keys.on_cards) bytes += goes(copy) ? 0 : copy.budgeted_bytes();
    for (const HostCopy& copy : holders_.keys.on_host) bytes += going_.contains(&copy) ? 0 : copy.ram_bytes;
    return bytes + need_.ram_bytes <= options_.memory_budget;
  }

  // A hung card may never let its copies go.
  void count_on_those_that_are_going() {
    for (const CardCopy& copy : holders_.keys.on_cards) {
      if (copy.leaving && !copy.lane->retired) going_.insert(&copy);
    }
    for (const HostCopy& copy : holders_.keys.on_host) {
      if (copy.leaving && !holders_.keys.is_stuck(copy, holders_.lanes)) going_.insert(&copy);
    }
    for (const Job* other : holders_.jobs.front()) {
      if (other->options.urgent || !other->description.key) continue;
      witness_bytes_ -= other->witnesses_given_up() * other->witness_bytes_each();
    }
  }

  NeededBy needed_by(const Job* claimant) const {
    if (claimant == nullptr) return NeededBy::nobody;
    if (claimant == need_.job) return NeededBy::own_job;
    return need_.job != nullptr && need_.job->precedes(*claimant) ? NeededBy::later_job : NeededBy::earlier_job;
  }

  void list_candidates() {
    for (const CardCopy& copy : holders_.keys.on_cards) {
      if (!copy.leaving) candidates_.push_back({&copy, &copy, needed_by(holders_.jobs.claimant(copy.id(), copy.lane))});
    }
    for (const HostCopy& copy : holders_.keys.on_host) {
      if (copy.leaving || &copy == need_.host_copy || holders_.keys.is_stuck(copy, holders_.lanes)) continue;
      candidates_.push_back({&copy, nullptr, needed_by(holders_.jobs.claimant(copy.id(), nullptr))});
    }
    std::ranges::stable_sort(candidates_, {}, [](const Candidate& one) { return one.copy->idle_since(); });
  }

  void free_card(NeededBy whom) {
    for (const auto& [_, copy, needed_by] : candidates_) {
      if (needed_by != whom || copy == nullptr || fits_card() || !is_in_the_vram(*copy)) continue;
      const bool loses_pinned_points = copy->host == nullptr && copy->plan.key_bytes().pinned != 0;
      if (displace_ >= (loses_pinned_points ? Displace::idle_keys : Displace::idle_vram)) going_.insert(copy);
    }
  }

  // Witnesses may displace the job's own key, which is then planned anew beside them. A card copy may displace its host
  // copy only while no other lane has the key for this job, or two lanes would take it from each other for ever.
  bool may_take_from_own_key(const Candidate& one) const {
    if (need_.card_copy == nullptr) return need_.host_copy == nullptr;
    return one.on_card == nullptr && std::ranges::none_of(candidates_, [](const Candidate& other) {
             return other.on_card != nullptr && other.needed_by == NeededBy::own_job;
           });
  }

  bool may_take_ram(const Candidate& one) {
    if (one.needed_by == NeededBy::own_job) return may_take_from_own_key(one);
    if (displace_ < Displace::idle_keys) return false;
    const Clock::time_point idle_since = one.copy->idle_since();
    if (need_.job == nullptr) return idle_since + kLongIdle <= need_.host_copy->idle_since();
    if (need_.job->options.preload || need_.job->track != Track::background) return true;

    const Clock::time_point due = std::min(idle_since, need_.job->timings.submitted) + options_.eviction_min_idle;
    if (due > now_) found_.retry_at = std::min(found_.retry_at.value_or(due), due);
    return due <= now_;
  }

  void free_host(NeededBy whom) {
    for (const Candidate& one : candidates_) {
      if (one.needed_by != whom || going_.contains(one.copy) || fits_host() || !may_take_ram(one)) continue;
      going_.insert(picked_for_ram_.emplace_back(one.copy));
    }
  }

  void take_witnesses() {
    for (Job* later : std::views::reverse(holders_.jobs.front())) {
      if (!need_.job->precedes(*later) || fits_host()) return;
      const size_t kept = later->witnesses_held() - later->witnesses_given_up();
      if (later->options.urgent || kept == 0) continue;
      witness_bytes_ -= kept * later->witness_bytes_each();
      found_.jobs.push_back(later);
    }
  }

  // A large one may have made it needless to pick those before it.
  void spare_the_needless() {
    for (const KeyCopy* copy : std::views::reverse(picked_for_ram_)) {
      going_.erase(copy);
      if (!fits_host()) going_.insert(copy);
    }
  }

  const Options& options_;
  MemoryHolders holders_;
  const Need& need_;
  Displace displace_;
  Clock::time_point now_;

  uint64_t witness_bytes_;
  std::vector<Candidate> candidates_;
  std::set<const KeyCopy*> going_;
  std::vector<const KeyCopy*> picked_for_ram_;
  RoomFound found_;
};

}  // namespace

RoomFound find_room(const Options& options, MemoryHolders holders, const Need& need, Clock::time_point now) {
  return Search(options, holders, need, now).run();
}

}  // namespace filprove::engine
