#include "engine/room.hpp"

#include <algorithm>
#include <ranges>

namespace filprove::engine {
namespace {

enum class Claim { nobody, later_job, own_job, earlier_job };

// Tries out who would have to go, before any of them is told to.
class Search {
 public:
  Search(const Options& options, Holdings holdings, const Job& job, const Need& need, Clock::time_point now)
      : options_(options), holdings_(holdings), job_(job), need_(need), now_(now) {}

  Clearance run() {
    witness_bytes_ = holdings_.witnesses.lent_bytes() + need_.witness_bytes;
    for (const KeyCopy& copy : holdings_.keys.all()) keys_.push_back({&copy, copy.booked_life()});
    if (fits_card() && fits_host()) return {Room::free};

    count_on_those_that_are_going();
    std::ranges::stable_sort(keys_, {}, [](const Tenant& key) { return key.copy->last_used; });
    const bool takes_from_jobs = job_.options.displace == Displace::later_jobs;
    free_card(Claim::nobody);
    if (takes_from_jobs) free_card(Claim::later_job);
    free_host(Claim::nobody);
    if (takes_from_jobs) {
      take_witnesses();
      free_host(Claim::later_job);
    }
    free_host(Claim::own_job);
    if (!fits_card() || !fits_host()) return {.retry_at = found_.retry_at};

    spare_the_needless();
    found_.room = Room::coming;
    for (const Tenant& key : keys_) {
      if (key.life > key.copy->life) found_.keys.emplace_back(key.copy, key.life);
    }
    return found_;
  }

 private:
  struct Tenant {
    const KeyCopy* copy;
    Life life;  // once all is done
    Claim claim = Claim::nobody;
  };

  bool fits_card() const {
    if (need_.key == nullptr) return true;
    uint64_t bytes = need_.key->plan.device_bytes;
    for (const Tenant& key : keys_) bytes += is_on_the_card(key) ? key.copy->plan.device_bytes : 0;
    return bytes <= need_.lane_vram;
  }

  bool fits_host() const {
    if (need_.key != nullptr && need_.key->lane->urgent) return true;
    machine::HostBytes bytes;
    for (const Tenant& key : keys_) key.copy->count(bytes, key.life);
    if (need_.key != nullptr) need_.key->count(bytes, Life::loading);
    return bytes.total() + witness_bytes_ <= options_.memory_budget;
  }

  bool is_on_the_card(const Tenant& key) const { return key.copy->lane == need_.key->lane && key.life <= Life::loaded; }

  void count_on_those_that_are_going() {
    for (Tenant& key : keys_) {
      if (key.copy->lane->retired && key.copy->life != Life::parked) {  // A hung step may never let it go.
        key.claim = Claim::earlier_job;
        continue;
      }
      key.life = key.copy->life;
      const Job* claimant = holdings_.jobs.claimant(key.copy->id(), *key.copy->lane);
      if (claimant == nullptr) continue;
      key.claim = claimant == &job_ ? Claim::own_job : job_.precedes(*claimant) ? Claim::later_job : Claim::earlier_job;
    }
    for (const Job* other : holdings_.jobs.front()) {
      if (other->options.urgent || !other->description.key) continue;
      witness_bytes_ -= other->witnesses_given_up() * other->witness_bytes_each();
    }
  }

  void free_card(Claim claim) {
    for (Tenant& key : keys_) {
      if (job_.options.displace < (key.copy->pins_alone() ? Displace::idle_keys : Displace::idle_vram)) continue;
      if (key.claim == claim && !fits_card() && is_on_the_card(key)) key.life = Life::parked;
    }
  }

  // Witnesses may displace the job's own key, which is then planned anew beside them. That key may displace only its
  // parked copies, or two lanes would take it from each other for ever.
  bool may_take_ram(const Tenant& key) {
    if (key.life == Life::leaving || key.copy->lane->urgent || job_.options.displace < Displace::idle_keys)
      return false;
    const bool is_parked = key.life > Life::loaded;
    if (key.claim == Claim::own_job) return is_parked || need_.key == nullptr;
    if (job_.options.preload) return true;
    if (job_.track != Track::background || (is_parked && key.copy->stays())) return true;

    const Clock::time_point due = std::min(key.copy->last_used, job_.timings.submitted) + options_.eviction_min_idle;
    if (due > now_) found_.retry_at = std::min(found_.retry_at.value_or(due), due);
    return due <= now_;
  }

  void free_host(Claim claim) {
    for (Tenant& key : keys_) {
      if (key.claim != claim || fits_host() || !may_take_ram(key)) continue;
      dismissed_.emplace_back(&key, key.life);
      key.life = Life::leaving;
    }
  }

  void take_witnesses() {
    for (Job* later : std::views::reverse(holdings_.jobs.front())) {
      if (!job_.precedes(*later) || fits_host()) return;
      const size_t kept = later->witnesses_held() - later->witnesses_given_up();
      if (later->options.urgent || kept == 0) continue;
      witness_bytes_ -= kept * later->witness_bytes_each();
      found_.jobs.push_back(later);
    }
  }

  // A host copy goes only with the last lane that shares it, so some keys may have been picked in vain.
  void spare_the_needless() {
    for (const auto& [key, before] : std::views::reverse(dismissed_)) {
      key->life = before;
      if (!fits_host()) key->life = Life::leaving;
    }
  }

  const Options& options_;
  Holdings holdings_;
  const Job& job_;
  const Need& need_;
  Clock::time_point now_;

  uint64_t witness_bytes_ = 0;
  std::vector<Tenant> keys_;
  std::vector<std::pair<Tenant*, Life>> dismissed_;
  Clearance found_;
};

}  // namespace

Clearance find_room(const Options& options, Holdings holdings, const Job& job, const Need& need,
                    Clock::time_point now) {
  return Search(options, holdings, job, need, now).run();
}

}  // namespace filprove::engine
