#include "engine/room.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace filprove::engine {
namespace {

// Counts up who would have to go before any of them is told to.
class Clearance {
 public:
  Clearance(State& state, const Job& job, const Need& need)
      : state_(state),
        job_(job),
        lane_(need.lane),
        budget_(state.budget_of(job.track)),
        host_short_(int64_t(need.host_bytes) - int64_t(budget_.room())),
        device_short_(int64_t(need.device_bytes) - int64_t(need.device_capacity)) {
    if (lane_ != nullptr) device_short_ += int64_t(state.keys.device_bytes(*lane_));
  }

  bool is_enough() const { return host_short_ <= 0 && device_short_ <= 0; }

  void add_leaving_keys() {
    for (Key& key : state_.keys.all()) {
      if (key.leaving) count(key);
    }
  }

  void add_unclaimed_keys() {
    add_keys([](const Job* claimant) { return claimant == nullptr; });
  }

  void add_keys_of_later_jobs() {
    add_keys([&](const Job* claimant) { return claimant != nullptr && job_.precedes(*claimant); });
  }

  // A job with more partitions than its key was planned for may need the key's own host memory.
  void add_outgrown_keys() {
    for (Key& key : state_.keys.all()) {
      if (host_short_ <= 0 || key.leaving || key.circuit != job_.circuit_id || host_bytes(key) == 0) continue;
      const Job* claimant = state_.claimant(key.circuit, *key.lane);
      if (key.partitions >= job_.partitions.size() || (claimant != nullptr && claimant->precedes(job_))) continue;
      count(key);
      keys_.push_back(&key);
    }
  }

  void add_witnesses_of_later_jobs() {
    for (Job& later : std::views::reverse(state_.jobs)) {
      if (host_short_ <= 0 || !job_.precedes(later)) return;
      if (&state_.budget_of(later.track) != &budget_ || later.witness_bytes_held() == 0) continue;
      host_short_ -= int64_t(later.witness_bytes_held());
      jobs_.push_back(&later);
    }
  }

  // Witnesses that are being written stay for now: the end of that work brings another call.
  void carry_out() {
    for (Key* key : keys_) {
      key->leaving = true;
      state_.announce();
    }
    for (Job* later : jobs_) {
      if (later->phase != Phase::proving) continue;
      later->phase = Phase::decoded;
      if (later->witness_readers == 0) later->return_witnesses(budget_);
      state_.announce();
    }
  }

 private:
  uint64_t host_bytes(const Key& key) const {
    return &state_.budget_of(*key.lane) == &budget_ ? key.plan.host_bytes : 0;
  }

  void count(const Key& key) {
    host_short_ -= int64_t(host_bytes(key));
    if (key.lane == lane_) device_short_ -= int64_t(key.plan.device_bytes);
  }

  bool has_rested(const Key& key) {
    if (job_.track != Track::sealing || job_.preload) return true;
    const Clock::time_point due = std::min(key.last_used, job_.timings.submitted) + state_.options.eviction_min_idle;
    if (due <= Clock::now()) return true;
    state_.retry_at = std::min(state_.retry_at.value_or(due), due);
    return false;
  }

  template <class Predicate>
  void add_keys(const Predicate& may_displace) {
    std::vector<Key*> candidates;
    for (Key& key : state_.keys.all()) {
      if (key.leaving || key.circuit == job_.circuit_id) continue;
      if (may_displace(state_.claimant(key.circuit, *key.lane))) candidates.push_back(&key);
    }
    std::ranges::sort(candidates, {}, &Key::last_used);
    for (Key* key : candidates) {
      const bool frees_device = device_short_ > 0 && key->lane == lane_;
      if (frees_device || (host_short_ > 0 && host_bytes(*key) != 0 && has_rested(*key))) {
        count(*key);
        keys_.push_back(key);
      }
    }
  }

  State& state_;
  const Job& job_;
  const Lane* lane_;
  MemoryBudget& budget_;
  int64_t host_short_, device_short_;
  std::vector<Key*> keys_;
  std::vector<Job*> jobs_;
};

}  // namespace

Room make_room(State& state, const Job& job, const Need& need) {
  Clearance clearance(state, job, need);
  if (clearance.is_enough()) return Room::free;

  clearance.add_leaving_keys();
  if (job.preload != Engine::Displace::nothing) clearance.add_unclaimed_keys();
  if (!job.preload) {
    clearance.add_witnesses_of_later_jobs();
    clearance.add_keys_of_later_jobs();
    clearance.add_outgrown_keys();
  }
  if (!clearance.is_enough()) return Room::none;
  clearance.carry_out();
  return Room::coming;
}

}  // namespace filprove::engine
