// The copies of keys that take memory, and their books. scheduler_keys.cpp decides which there are.
#pragma once

#include <list>

#include "engine/lane.hpp"

namespace filprove::engine {

struct KeyCopy {
  std::shared_ptr<const KeyOrigin> origin;
  std::string identity;  // of its source

  uint64_t ram_bytes = 0;                      // booked before they are taken, and until they are free again
  std::optional<Clock::time_point> last_used;  // empty while only transient jobs have used it
  unsigned users = 0;                          // it is not freed while it has one
  bool leaving = false;                        // nothing more begins with it

  KeyId id() const { return origin->id; }
  Clock::time_point idle_since() const { return last_used.value_or(Clock::time_point::min()); }
};

// A key's points in pinned RAM. Its users are the card copies that may read it, and the lanes that pin or free it.
struct HostCopy : KeyCopy {
  std::shared_ptr<groth16::PinnedPoints> points = std::make_shared<groth16::PinnedPoints>();
  std::shared_ptr<const groth16::KeySource> source;  // set while there is more to pin, unless pinning has failed
  groth16::PinnedRanges wanted, pinned;
  Clock::time_point pinned_at;
  bool is_paused = false;
};

// A key on one lane. Its users are steps.
struct CardCopy : KeyCopy {
  const Lane* lane = nullptr;
  groth16::Plan plan;
  uint32_t witnesses = 0;    // that the plan leaves room for
  HostCopy* host = nullptr;  // null if it streams nothing that can be shared

  double loaded_share = 0;
  OpenKey opened;
  std::unique_ptr<groth16::LoadedKey> loaded;  // null while it is being loaded or freed

  bool is_ready() const { return loaded && !leaving; }
  bool waits_for_pinning() const { return host != nullptr && !host->pinned.covers(groth16::PinnedRanges::of(plan)); }
  uint64_t budgeted_bytes() const { return lane->urgent ? 0 : ram_bytes; }
};

struct KeyCache {
  CardCopy* find(KeyId key, const Lane& lane);  // a lane has at most one
  CardCopy* ready(KeyId key, const Lane& lane);
  bool stays(KeyId key, const Lane& lane);

  uint64_t ram_bytes() const;  // without the urgent lanes
  uint64_t device_bytes(const Lane& lane) const;

  // Whether a retired lane uses it. That card may hang, and read it for ever.
  bool is_stuck(const HostCopy& copy, std::span<const Lane> lanes) const;

  CardCopy& add(CardCopy copy, bool has_host_copy);

  // From its first use on, its host copy wants the points that its plan pins.
  static void note_use(CardCopy& copy, Clock::time_point now);

  // A host copy takes its card copies with it. Both return whether that is news.
  static bool dismiss(CardCopy& copy);
  bool dismiss(HostCopy& copy);

  // What a lane's loader can free now, or null.
  CardCopy* card_copy_to_free(const Lane& lane);
  HostCopy* host_copy_to_free(const Lane& lane);

  void erase(const KeyCopy& copy);

  std::list<HostCopy> on_host;
  std::list<CardCopy> on_cards;
};

}  // namespace filprove::engine
