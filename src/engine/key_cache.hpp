// The keys that take memory. The cache alone changes a copy's life, and keeps the books of its bytes:
//
//   loading → loaded → parking → parked → leaving          and from each of them straight to `leaving`
//
// A parked copy has left its card, and holds only its share of the pinned host copy. That is what makes the next load
// quick, and it stays until its RAM is wanted.
#pragma once

#include <list>

#include "engine/lane.hpp"

namespace filprove::engine {

enum class Life { loading, loaded, parking, parked, leaving };

// What a backend has made of a key. Freeing either is slow.
struct Placed {
  std::unique_ptr<groth16::LoadedKey> on_card;
  std::shared_ptr<const void> host_copy;
};

// A key on one lane.
struct KeyCopy {
  std::shared_ptr<const KeyOrigin> origin;
  const Lane* lane = nullptr;
  std::string identity;  // of its source
  groth16::Plan plan;
  uint32_t witnesses = 0;           // that the plan leaves room for
  bool beside_urgent_lane = false;  // the plan leaves that its share of the card
  bool hasty = false;     // it reads its file at each use, since a job with a deadline could not wait for pinning
  bool borrowed = false;  // only a rehearsal has used it

  Life life = Life::loading;
  bool on_card = true;
  OpenKey opened;
  Placed placed;
  double loaded_share = 0;
  unsigned leases = 0;  // steps that use it
  Clock::time_point last_used;

  KeyId id() const { return origin->id; }
  bool has_fast_methods() const { return placed.on_card && placed.on_card->has_fast_methods(); }
  bool is_derived() const { return plan.form == groth16::Form::derived; }
  bool stays() const { return life <= Life::loaded; }
  bool has_host_copy() const { return !identity.empty() && plan.key_bytes().pinned != 0; }
  bool pins_alone() const { return identity.empty() && plan.key_bytes().pinned != 0; }  // and cannot be parked

  // A copy that has been told to go keeps its memory until it has gone.
  Life booked_life() const { return !on_card ? Life::parked : opened.verifying_key ? Life::loaded : Life::loading; }

  // Adds the RAM that it would take in that life.
  void count(machine::HostBytes& bytes, Life in) const;
};

class KeyCache {
 public:
  const std::list<KeyCopy>& all() const { return copies_; }

  // The copy that takes memory on that lane's card, or null.
  const KeyCopy* find(KeyId key, const Lane& lane) const;
  const KeyCopy* ready(KeyId key, const Lane& lane) const;
  bool stays(KeyId key, const Lane& lane) const;

  uint64_t host_bytes() const { return host_bytes_; }  // without the urgent lanes
  uint64_t device_bytes(const Lane& lane) const;

  const KeyCopy& begin_load(KeyCopy copy);
  void note_progress(const KeyCopy& copy, double share) { edit(copy).loaded_share = share; }
  void end_load(const KeyCopy& copy, OpenKey opened, Placed placed, Clock::time_point now);
  void abandon_load(const KeyCopy& copy) { erase(copy); }

  // A copy is not freed while a step has a lease on it.
  void lease(const KeyCopy& copy) { ++edit(copy).leases; }
  void end_lease(const KeyCopy& copy, Clock::time_point now, bool counts_as_use = true);

  // No more steps begin on it, and its load stops. Both return whether that is news.
  bool park(const KeyCopy& copy);
  bool dismiss(const KeyCopy& copy);

  // Hands over what a lane's loader should free next. It stays in the books until end_release().
  struct Release {
    const KeyCopy* copy;
    bool whole;
    Placed placed;
  };
  std::optional<Release> begin_release(const Lane& lane);
  void end_release(const Release& release);

  // Dismisses every copy from that source, which is then not opened again. False if it was distrusted already.
  bool distrust(const std::string& identity);
  const std::set<std::string>& distrusted() const { return distrusted_; }

 private:
  static KeyCopy& edit(const KeyCopy& copy) { return const_cast<KeyCopy&>(copy); }
  void erase(const KeyCopy& copy);
  void recount();

  std::list<KeyCopy> copies_;
  std::set<std::string> distrusted_;
  uint64_t host_bytes_ = 0;
};

}  // namespace filprove::engine
